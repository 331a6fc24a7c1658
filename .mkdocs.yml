site_name: plframe
theme: readthedocs
nav:
  - index.md
  - Use: [walkthrough.md, wrong-labels.md, votes.md, language-models.md, text-and-pictures.md, live-review.md, review.md, second-batch.md, groups-and-names.md, sound.md, large-data.md, data.md, exports.md, commands.md, python.md, components.md, auto.md, model-files.md]
  - Research: [experiments.md, papers.md, performance.md, true-labels.md]
  - Extend: [plugin-tutorial.md, plugin-reference.md, architecture.md]
  - api.md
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
