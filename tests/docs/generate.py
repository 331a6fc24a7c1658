"""Write the manual's pages that are made from the commands and from the notebook."""

import json
from collections import Counter, defaultdict
from pathlib import Path

import typer

from plframe.cli import app

DOCS = Path(__file__).parents[2] / "docs"
NOTICE = "<!-- Written by tests/docs/generate.py. -->\n\n"


def commands(group, parent=None):
    context = group.make_context(group.name, [], parent, resilient_parsing=True)
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from ((f"{name} {inner}", *rest) for inner, *rest in commands(command, context))
        else:
            yield name, command, command.make_context(name, [], context, resilient_parsing=True)


def options_of(command, context):
    """Each option's line, with its section's title. Typer's own notes on ranges are left out."""
    titles = {
        flags: title for title, found in command.sections(context).items() for flags, _ in found
    }
    for each in command.get_params(context):
        if each.param_type_name == "option" and not each.opts[-1].startswith(("--help", "-h")):
            first, *others = *each.opts, *each.secondary_opts
            first += f"={each.metavar}" if each.metavar else ""
            flags = ", ".join(f"`{flag}`" for flag in (first, *others))
            text = each.help.replace("*", "\\*")
            yield titles[each.get_help_record(context)[0].partition(" <")[0]], f"- {flags}: {text}"


def command_line():
    every = [
        (name, each, [*options_of(each, context)])
        for name, each, context in commands(typer.main.get_command(app))
    ]
    uses = Counter(line for *_, options in every for _, line in options)
    text = (
        "# Command line\n\n`plframe COMMAND --help` shows the common options, with examples, and "
        "`--help-all` all that it takes. Those that several commands share stand "
        "[at the end](#options-of-several-commands). `plframe --version` prints the version.\n"
    )
    shared = defaultdict(dict)
    for name, command, options in every:
        arguments = [p.metavar for p in command.params if p.param_type_name == "argument"]
        usage = " ".join([name, *filter(None, arguments)])
        text += f"\n## `{usage}`\n\n{command.help.splitlines()[0]}\n"
        if own := [line for _, line in options if uses[line] == 1]:
            text += "\n" + "\n".join(own) + "\n"
        for title, line in options:
            is_common = title in ("Common options", "More")
            if uses[line] > 1 and (line not in shared or not is_common):
                shared[line] = "Common options" if is_common else title
    text += "\n## Options of several commands\n"
    for title in sorted({*shared.values()}):
        lines = [line for line, own in shared.items() if own == title]
        text += f"\n### {title}\n\n" + "\n".join(lines) + "\n"
    return text


def notebook():
    cells = json.loads((DOCS / "tutorial.ipynb").read_text("utf-8"))["cells"]
    parts = ["".join(cell["source"]) for cell in cells]
    for place, cell in enumerate(cells):
        if cell["cell_type"] == "code":
            parts[place] = f"```python\n{parts[place]}\n```"
    parts.insert(
        1, "Download [the notebook](../tutorial.ipynb) and [messages.csv](../messages.csv)."
    )
    return "\n\n".join(parts) + "\n"


PAGES = {"reference/command-line.md": command_line, "tutorials/notebook.md": notebook}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (DOCS / page).write_text(NOTICE + write(), "utf-8")
