site_name: plframe
theme: readthedocs
extra_css: [site.css]
nav:
  - index.md
  - Tutorials:
      - tutorials/first-labels.md
      - In a notebook: tutorials/notebook.md
      - tutorials/plugin.md
  - How to:
      - how-to/wrong-labels.md
      - how-to/votes.md
      - how-to/language-models.md
      - how-to/text-and-pictures.md
      - how-to/sound.md
      - how-to/groups-and-names.md
      - how-to/review-by-file.md
      - how-to/second-batch.md
      - how-to/large-data.md
      - how-to/compare-methods.md
      - how-to/train-a-network.md
  - Reference:
      - Command line: reference/command-line.md
      - reference/data.md
      - reference/exports.md
      - reference/outputs.md
      - reference/review-page.md
      - reference/answers.md
      - reference/python.md
      - reference/components.md
      - reference/experiments.md
      - reference/plugins.md
      - reference/model-files.md
      - reference/api.md
  - Explanation:
      - explanation/confidence.md
      - explanation/audits.md
      - How auto chooses: explanation/auto.md
      - explanation/architecture.md
  - Benchmarks:
      - benchmarks/method.md
      - benchmarks/accuracy.md
      - benchmarks/labels.md
      - benchmarks/reviews.md
      - benchmarks/papers.md
      - benchmarks/speed.md
validation:
  anchors: warn
markdown_extensions: [tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins]
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false }
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
