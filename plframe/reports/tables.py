"""Tables as plain text, Markdown and LaTeX. Their cells stay text in each."""

import re
from dataclasses import dataclass

from plframe.runtime import aligned

_SYMBOLS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega leq geq approx "
    "times to infty"
)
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
    "–": "--",
    **{
        letter: rf"$\{name}$"
        for letter, name in zip(
            "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≈×→∞", _SYMBOLS.split(), strict=True
        )
    },
    "−": "$-$",
    "\n": " ",
}
_LINE = 40  # characters that surely fit across a paper's column
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


class Best(str):
    """A cell to be set in bold."""

    is_best = True


class Picture(str):
    """A cell that a page shows as a picture, and any other form by its name."""

    source: str

    def __new__(cls, name: str, source: str) -> "Picture":
        cell = super().__new__(cls, name)
        cell.source = source
        return cell


@dataclass(frozen=True)
class Grid:
    caption: str
    rows: list[list[str]]
    """The header first."""
    label: str | None = None


def plain(grids: list[Grid]) -> str:
    return "\n\n".join(f"{grid.caption}\n{aligned(grid.rows)}" for grid in grids)


def markdown(grids: list[Grid]) -> str:
    def escaped(text: str) -> str:
        safe = re.sub(r"([\\`*_|<>\[\]&$])", r"\\\1", " ".join(text.split()))
        return f"**{safe}**" if isinstance(text, Best) else safe

    parts = []
    for grid in grids:
        header, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in grid.rows)
        rule = "|---" * len(grid.rows[0]) + "|"
        parts.append("\n".join([escaped(grid.caption), "", header, rule, *rows]))
    return "\n\n".join(parts) + "\n"


def latex(grids: list[Grid]) -> str:
    def escaped(text: str) -> str:
        signed = re.sub(r"^-(?=\d)", "−", text)
        safe = "".join(_LATEX.get(character, character) for character in signed)
        return rf"\textbf{{{safe}}}" if isinstance(text, Best) else safe

    lines = [r"% These tables need \usepackage{booktabs,graphicx}."]
    for grid in grids:
        header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in grid.rows)
        columns = list(zip(*grid.rows, strict=True))
        counts = (all(re.fullmatch(r"[\d.,]+", cell) for cell in column[1:]) for column in columns)
        table = [
            rf"\begin{{tabular}}{{{''.join('lr'[each] for each in counts)}}}",
            r"\toprule",
            header,
        ]
        table += [r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        if sum(max(map(len, column)) + 2 for column in columns) > _LINE:
            table = [_SHRINK, *table[:-1], table[-1] + "}"]
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{escaped(grid.caption)}}}"]
        if grid.label:
            lines.append(rf"\label{{{grid.label}}}")
        lines += [*table, r"\end{table}", ""]
    return "\n".join(lines)
