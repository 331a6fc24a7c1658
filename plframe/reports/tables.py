"""Tables as plain text, Markdown and LaTeX. Their cells stay text in each."""

import re
from dataclasses import dataclass

from plframe.runtime import aligned

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "•": r"$\bullet$",
    "◦": r"$\circ$",
    "\n": " ",
}


@dataclass(frozen=True)
class Grid:
    caption: str
    rows: list[list[str]]
    """The header first."""


def plain(grids: list[Grid]) -> str:
    return "\n\n".join(f"{grid.caption}\n{aligned(grid.rows)}" for grid in grids)


def markdown(grids: list[Grid]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_|<>\[\]&$])", r"\\\1", " ".join(text.split()))

    parts = []
    for grid in grids:
        header, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in grid.rows)
        rule = "|---" * len(grid.rows[0]) + "|"
        parts.append("\n".join([escaped(grid.caption), "", header, rule, *rows]))
    return "\n\n".join(parts) + "\n"


def latex(grids: list[Grid]) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    lines = []
    for grid in grids:
        header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in grid.rows)
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{escaped(grid.caption)}}}"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(grid.rows[0])}}}", r"\hline", header, r"\hline"]
        lines += [*rows, r"\hline", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)
