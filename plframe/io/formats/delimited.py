"""CSV and TSV as people really save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from plframe.errors import Finding, InputError, NoRows, counted, warn
from plframe.io.formats.base import SAMPLE_ROWS, Format, hints_from
from plframe.io.formats.text import lines_of, utf8_of
from plframe.io.tables import SAMPLE, assemble_table, find_header, from_rows
from plframe.io.tables.header import refuse_other_rows
from plframe.io.tables.numbers import MISSING
from plframe.io.tables.table import LABELLED_NAMES, Record, Table, is_blank, name_key
from plframe.options import ReadOptions
from plframe.process_state import WhileInUse

# In order of preference: where a comma and a semicolon both fit, the comma is a decimal mark.
_DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_SPELLINGS = {name: mark for mark, name in _DELIMITERS.items()} | {"\\t": "\t"}
BULK_FROM = 2**20  # bytes
_CODE = re.compile(r"\S*\d\S*")


class Delimited(Format):
    """CSV and TSV. It also gets any file that no other reader accepts."""

    suffixes = (".csv", ".tsv", ".txt")
    takes_any_text = True

    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        return read_delimited(path, options, hints_from(options, expected))

    def sample(self, folder: Path) -> Path:
        path = folder / "sample.csv"
        SAMPLE_ROWS.to_csv(path, index=False)
        return path


@contextmanager
def _allowing_long_cells() -> Iterator[None]:
    before = csv.field_size_limit(2**31 - 1)  # A cell may be a document.
    try:
        yield
    finally:
        csv.field_size_limit(before)


_LONG_CELLS = WhileInUse(_allowing_long_cells)


def read_delimited(path: Path, options: ReadOptions, hints: list[str]) -> Table:
    notes: list[Finding] = []
    table = delimited_table(path.name, utf8_of(path, options.encoding, notes), options, hints)
    return replace(table, findings=notes + table.findings)


def delimited_table(source: str, content: bytes, options: ReadOptions, hints: list[str]) -> Table:
    with _LONG_CELLS, lines_of(content) as stream:
        head = list(islice(stream, 2 * SAMPLE))
        delimiter = _SPELLINGS.get(options.delimiter or "", options.delimiter)
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise InputError(f"The delimiter must be one character, or tab; not {delimiter!r}.")
        if head and (declared := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', head[0])):
            head[0], delimiter = "\n", delimiter or declared[1]
        delimiter = delimiter or _find_delimiter(head, hints)
        lines = chain(head, stream)
        if delimiter is None:
            table = _single_column(source, lines)
        else:
            comments: list[int] = []
            rows = records(source, lines, delimiter, comments)
            plain = _in_bulk(source, content, head, delimiter, hints, options)
            table = plain or assemble_table(source, rows, hints, "line")
            if among := [line for line in comments if line >= table.lines[0] - 1]:
                wording = "Line {line} of {file} starts with `# `, and is skipped as a comment."
                warn("comment", wording, line=among[0], file=source)
            if delimiter != "," and not options.delimiter:
                name = _DELIMITERS.get(delimiter, delimiter)
                table.note("delimiter", "Columns are separated by {name}s.", name=name)
    return replace(table, commas_likely=delimiter == ";")


def _in_bulk(
    source: str, content: bytes, head: list[str], mark: str, hints: list[str], options: ReadOptions
) -> Table | None:
    """A large file, if its first line is the header and all its other lines are whole rows."""
    if len(content) < BULK_FROM or mark == " " or not mark.isascii():
        return None
    last = content[-(2**16) :].rstrip(b"\r\n").rpartition(b"\n")[2].decode(errors="replace")
    try:
        sample = [*records(source, [*head[:SAMPLE], last], mark)]
        if {len(cells) for _, cells in sample} != {width := len(sample[0][1]) if sample else 0}:
            return None
        start = assemble_table(source, iter(sample[:-1]), hints, "line")
    except InputError:
        return None
    if start.findings or start.lines[0] != 2 or not 1 < width == len(start.columns):
        return None
    from plframe.io.formats.bulk import read_bulk

    if table := read_bulk(content, start, mark, options):
        refuse_other_rows(table)
    return table


def records(
    source: str, lines: Iterable[str], delimiter: str, comments: list[int] | None = None
) -> Iterator[Record]:
    """The rows that hold anything, each with the line on which it starts.

    `comments` gets the lines of the comments that have empty cells after them, as a row would.
    """
    exhausted = False

    def watched() -> Iterator[str]:
        nonlocal exhausted
        yield from (line.strip() + "\n" for line in lines) if delimiter == " " else lines
        exhausted = True

    # Ids keep their spaces, so `a, "b, c"` is read by a second look at the cells that need it.
    raw: list[str] = []
    reader = csv.reader(_copied(watched(), raw), delimiter=delimiter)
    widths = 0, 0
    start, spaced_quote = 1, f'{delimiter} "'
    try:
        for cells in reader:
            if delimiter == " " or spaced_quote in "".join(raw):
                cells = _skipping_spaces(raw, delimiter, cells)
            if exhausted:
                raise InputError(f"{source}, line {start} opens a quote that it does not close.")
            if len(raw) > 1 and _swallows_rows(raw, cells, delimiter):
                raise InputError(
                    f"{source}, line {start} opens a quote that ends on line {reader.line_num}, "
                    "yet each of those lines looks like a row. If the quotes are strays, remove "
                    "them. If it is one cell, save the file as xlsx or JSON Lines."
                )
            mark = "#" if len(cells) == 1 else "# "  # `#12,,` is a row with an id and no more.
            comment = bool(cells) and cells[0].lstrip().startswith(mark) and is_blank(cells[1:])
            if not comment and not is_blank(cells):
                if (
                    not raw[-1].endswith(("\n", "\r"))
                    and len(cells) < widths[0] == widths[1]
                    and source
                ):
                    raise InputError(
                        f"{source}, line {start} has {counted(len(cells), 'cell')} and no end, "
                        f"but those above have {widths[0]}. Is the file cut short?"
                    )
                widths = (widths[1], len(cells)) if comments is not None else widths
                yield start, cells
            elif comment and len(cells) > 1 and comments is not None:
                comments.append(start)
            start = reader.line_num + 1
            raw.clear()
    except csv.Error as error:
        raise InputError(f"{source}, line {start}: {error}. Is a quote left open?") from error


def _copied(lines: Iterator[str], into: list[str]) -> Iterator[str]:
    for line in lines:
        into.append(line)
        yield line


def _skipping_spaces(raw: list[str], delimiter: str, cells: list[str]) -> list[str]:
    if delimiter != " " and not any(cell.startswith(' "') for cell in cells):
        return cells
    if any(cell.lstrip().startswith(('["', '{"')) for cell in cells) and delimiter == ",":
        return cells  # an unquoted JSON list, whose surplus cells are reported
    return next(csv.reader(raw, delimiter=delimiter, skipinitialspace=True), [])


def _swallows_rows(lines: list[str], cells: list[str], delimiter: str) -> bool:
    """Whether a record of several lines is really whole rows, between two stray quotes."""
    width, counts = len(cells), [line.count(delimiter) for line in lines if line.strip()]
    # In prose a space follows the commas. Between cells it follows all of them, or none.
    spaced = sum(line.count(delimiter + " ") for line in lines)
    alike = set(counts) == {width - 1} and spaced in (0, sum(counts))
    greeting = width == 2 and lines[0].rstrip().endswith(",")  # "Dear all,"
    if width < 2 or len(counts) < 2 or not alike or greeting:
        return False
    # Under an id or a number, a row would have another, or a blank: not words.
    side = -1 if lines[0].startswith('"') else 0
    ends = [line.split(delimiter)[side].strip() for line in lines]
    worded = any(not _CODE.fullmatch(end) and end.lower() not in MISSING for end in ends)
    return not (_CODE.fullmatch(cells[side].strip()) and worded)


def _find_delimiter(head: list[str], hints: list[str]) -> str | None:
    """The delimiter that gives the most rows as wide as the header; None for one column."""
    first = next((line.strip().strip('"') for line in head if line.strip()), "")
    # Under a lone label header, `cat|dog` is one cell and not two columns.
    if name_key(first) in {*LABELLED_NAMES, *map(name_key, hints)}:
        return None
    # Where the first line is all quoted names, what stands between the quotes settles it.
    if quoted := re.match(r'"[^"]*"([,;\t])"[^"]*"\1"', head[0] if head else ""):
        return quoted[1]
    scores: dict[str, int] = {}
    for delimiter in _DELIMITERS:
        if delimiter == " " and any(score > 1 for score in scores.values()):
            break
        rows: list[list[str]] = []
        # The sample may end inside a quote. A real fault is reported by the full read.
        with suppress(InputError):
            rows.extend(cells for _, cells in islice(records("", head, delimiter), SAMPLE))
        widths = Counter(len(cells) for cells in rows)
        if not rows or widths.most_common(1)[0][0] == 1:
            continue
        start = find_header(rows, hints)
        fitting = widths.most_common(1)[0][1]
        if start is not None and len(rows[start]) > 1:
            scores[delimiter] = len(rows) + max(fitting, widths[len(rows[start])]) - start
            # Rows may leave out their last cells, but a header does not hold other delimiters.
            crowded = any(cell.count(mark) > 2 for cell in rows[start] for mark in "\t;,")
            scores[delimiter] -= len(rows) * crowded
        else:
            scores[delimiter] = 2 if delimiter != " " or fitting == len(rows) else 0
    best = max(scores, key=lambda delimiter: scores[delimiter], default=None)
    if best is None or not scores[best]:
        return next((mark for mark in "\t;," if mark in first), None)
    return best


def _single_column(source: str, lines: Iterable[str]) -> Table:
    """Here an empty line is an empty cell, except before the header and at the end."""
    rows: list[tuple[int, str]] = []
    for number, line in enumerate(lines, 1):
        # A quoted cell goes on until its quotes pair up.
        if rows and _is_open(rows[-1][1]):
            rows[-1] = rows[-1][0], rows[-1][1] + line
        else:
            rows.append((number, line))
    if rows and _is_open(rows[-1][1]):
        raise InputError(f"{source}, line {rows[-1][0]} opens a quote that it does not close.")
    rows = [(number, line.rstrip("\r\n")) for number, line in rows]
    filled = [index for index, (_, line) in enumerate(rows) if line.strip()]
    if not filled:
        raise NoRows(f"{source} is empty.")
    (_, header), *cells = [
        (number, [line[1:-1].replace('""', '"') if re.fullmatch('(?s)".*"', line) else line])
        for number, line in rows[filled[0] : filled[-1] + 1]
    ]
    return from_rows(source, header, iter(cells), "line")


def _is_open(cell: str) -> bool:
    return cell.startswith('"') and cell.count('"') % 2 == 1
