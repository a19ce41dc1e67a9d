"""Reads users' CSV files as spreadsheets and editors save them.

Commas, semicolons, tabs or bars may separate the cells. Lines above the header, empty rows,
``#`` comments, other columns and the header's letter case do not matter. A number that could
mean two things is refused, never guessed.
"""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mono_depth_ros.errors import InputError

MAX_BYTES = 32 * 2**20
MAX_TITLE_LINES = 50
_SEPARATORS = ",;\t|"
_NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_FRACTION_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class NoHeader(InputError):
    """No line names all the required columns, so the file may be a table of another kind."""


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a table. Its errors name the file, the line and the column."""

    path: Path
    line: int
    cells: Mapping[str, str]
    headings: Mapping[str, str]
    """What the file calls each column."""
    decimal_marks: str = "."
    """The marks that this file uses for fractions; they settle what ``1,234`` means."""

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str, default: str | None = None) -> str:
        """The cell without surrounding spaces. An empty one gives `default`, or is an error."""
        value = self.cells.get(column) or default
        if value is None:
            raise self.error(f"'{column}' is empty. Fill it in or delete the row.")
        return value

    def number(self, column: str) -> float:
        """The cell as a finite number."""
        value = self.optional_number(column)
        if value is None:
            raise self.error(f"'{column}' has no value. Fill in a number or delete the row.")
        return value

    def optional_number(self, column: str) -> float | None:
        """The cell as a finite number, or None if it is absent, empty or says N/A."""
        cell = self.cells.get(column, "")
        text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
        if text.casefold() in _NO_VALUE:
            return None
        if _FRACTION_OR_THOUSANDS.fullmatch(text):
            mark = text[-4]
            if self.decimal_marks != mark and (mark == "," or "," in self.decimal_marks):
                raise self.error(
                    f"'{column}' is {cell!r}, which may mean {text.replace(',', '.')} or "
                    f"{text.replace(mark, '')}. Save the file with one kind of decimal mark, "
                    "best a point, and no thousands separators."
                )
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if _PLAIN.fullmatch(text) and math.isfinite(value := float(text.replace(",", "."))):
            return value
        raise self.error(
            f"'{column}' is {cell[:40]!r}; expected a finite number such as 4.5, without a unit. "
            "Correct the cell or delete the row."
        )


def read_table(
    path: str | Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> list[Row]:
    """The rows below the first line that names all the `required` columns; there may be none.

    `aliases` gives other headings for a column, such as ``{"depth (m)": "depth"}``. Letter case,
    spaces and punctuation in headings are ignored; a unit that no alias names is not.
    """
    path = Path(path)
    names = {plain_heading(name): name for name in (*required, *optional)}
    names |= {plain_heading(alias): name for alias, name in (aliases or {}).items()}
    lines = read_lines(path)
    start, separator, header = _find_header(path, lines, names, required)
    columns: dict[str, int] = {}
    for index, cell in enumerate(header):
        if (name := names.get(plain_heading(cell))) and columns.setdefault(name, index) != index:
            raise InputError(
                f"{path}, line {start + 1}: two columns mean '{name}', {header[columns[name]]!r} "
                f"and {cell!r}. Rename or delete one."
            )
    records = [
        (line, {name: cells[index] for name, index in columns.items() if index < len(cells)})
        for line, cells in _records(path, lines, start + 1, separator, header)
    ]
    marks = _decimal_marks([cell for _, cells in records for cell in cells.values()], separator)
    headings = {name: header[index] for name, index in columns.items()}
    return [Row(path, line, cells, headings, marks) for line, cells in records]


def plain_heading(cell: str) -> str:
    """A heading without what does not matter: letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", cell).casefold())


def read_lines(path: Path) -> list[str]:
    """The lines of a text file of up to `MAX_BYTES`."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a table. Split it.")
    try:
        return list(io.StringIO(data.decode("utf-8-sig"), newline=None))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None


def _find_header(
    path: Path, lines: list[str], names: Mapping[str, str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The header's line index, its separator and its cells."""
    nearest, missing = 0, list(required)
    for index, line in enumerate(lines[: MAX_TITLE_LINES + 1]):
        for separator in _SEPARATORS:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            except csv.Error:
                continue
            found = {names.get(plain_heading(cell)) for cell in cells}
            absent = [name for name in required if name not in found]
            if not absent:
                return index, separator, [cell.strip() for cell in cells]
            if len(absent) < len(missing):
                nearest, missing = index, absent
    seen = f"line {nearest + 1} reads {lines[nearest].strip()[:120]!r}" if lines else "it is empty"
    raise NoHeader(
        f"{path} has no column named {' or '.join(repr(name) for name in missing)}: {seen}. "
        f"Expected a CSV file with the header {','.join(required)}."
    )


def _records(
    path: Path, lines: list[str], start: int, separator: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Line number and cells of each row that holds data."""
    reader = csv.reader(islice(lines, start, None), delimiter=separator, skipinitialspace=True)
    width = max(index for index, cell in enumerate(header) if cell) + 1
    end = start
    try:
        for raw in reader:
            line, end = end + 1, start + reader.line_num
            if end > line and sum(text.count('"') for text in lines[line - 1 : end]) % 2:
                raise csv.Error("a quotation mark is never closed")
            cells = [cell.strip() for cell in raw]
            is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
            if is_comment or cells == header or not "".join(cells).strip("-="):
                continue
            if any(cells[width:]) and (separator == "," or any(cells[len(header) :])):
                raise InputError(
                    f"{path}, line {line} has more cells than the header's {width}. Name every "
                    f"column, and put quotes round cells that contain {separator!r}."
                )
            yield line, cells
    except csv.Error as error:
        raise InputError(
            f"{path} cannot be read as CSV ({error}). Check the quotes near line {end}."
        ) from None


def _decimal_marks(cells: list[str], separator: str) -> str:
    """The marks that stand in numbers where they cannot be thousands separators."""
    marks = {
        mark
        for cell in cells
        for mark in ".,"
        if mark in cell and _PLAIN.fullmatch(cell) and not _FRACTION_OR_THOUSANDS.fullmatch(cell)
    }
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    if not marks and separator == ";" and any("," in c and _PLAIN.fullmatch(c) for c in cells):
        return ","
    return "".join(sorted(marks))
