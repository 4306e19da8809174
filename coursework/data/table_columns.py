"""From a table's cells to arrays: which columns hold numbers, and how those are written."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coursework.data.table_cells import (
    MISSING,
    PLAIN,
    is_missing_number,
    is_number,
    quoted,
    to_number,
)
from coursework.errors import UnreadableFile

# As a float, this would lose its leading zero or its last digits.
_CODE = re.compile(r"0\d+|\d{16,}")
_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}


class Column:
    """One column's cells. Each distinct one is parsed once."""

    def __init__(self, file: str, name: str, cells: list[str], rows: Sequence[int]) -> None:
        self.file, self.name, self.cells, self.rows = file, name, cells, rows
        self.distinct = list(dict.fromkeys(cells))
        self.present = [cell for cell in self.distinct if not is_missing_number(cell)]
        self.marks: list[str] = []  # the decimal marks that make every cell a number
        self.notes: list[str] = []

    def place(self, cell: str) -> str:
        return f"row {self.rows[self.cells.index(cell)]}, column {quoted(self.name)}"

    def refuse(self, cell: str, problem: str) -> UnreadableFile:
        return UnreadableFile(
            f"{self.file}, {self.place(cell)}: {quoted(cell)} {problem}, or pass "
            f"text=[{self.name!r}] to keep the column as text"
        )

    def _not_plain(self, mark: str) -> Iterator[str]:
        return itertools.filterfalse(PLAIN[mark].fullmatch, self.present)

    def strays(self, mark: str) -> Iterator[str]:
        """The cells that are no numbers, with this decimal mark."""
        return (cell for cell in self._not_plain(mark) if to_number(cell, mark) is None)

    def look_for_numbers(self, marks: str) -> None:
        code = next(filter(_CODE.fullmatch, self.present), None)
        if code and all(cell.isdecimal() or not is_number(cell) for cell in self.present):
            self.notes.append(f"{quoted(self.name)} is text, to keep every digit of {code[:40]}.")
            return
        self.marks = [mark for mark in marks if not any(self.strays(mark))]
        if not self.marks:
            self._check_it_is_text(marks)

    def _check_it_is_text(self, marks: str) -> None:
        """One slip must not quietly turn a column of numbers into categories."""
        counts = Counter(self.cells)

        def size(cells: list[str]) -> int:
            return sum(counts[cell] for cell in cells)

        by_mark = {mark: list(self.strays(mark)) for mark in marks}
        mark = min(by_mark, key=lambda mark: size(by_mark[mark]))
        strays, present = by_mark[mark], self.present
        if len(strays) < len(present) and all(map(is_number, strays)):
            problem = f"does not fit the decimal {_MARK_NAMES[mark]} of the column's other numbers"
            raise self.refuse(strays[0], f"{problem}. Write them all in one way")
        if 2 * size(strays) > size(present):
            return
        if len(strays) > 3 and 10 * size(strays) > size(present):
            self.notes.append(f"{quoted(self.name)} is text, because of {quoted(strays[0])}.")
            return
        row = self.rows[self.cells.index(strays[0])]
        header = f", header={row} if the names are in that row" if row in self.rows[:8] else ""
        raise self.refuse(
            strays[0],
            f"is not a number, as most of the column is. Correct it, or pass "
            f"missing=[{quoted(strays[0])}] if it means no value{header}, skip=[{row}] to drop "
            "the row",
        )

    def telling_cell(self) -> str | None:
        """The first cell that is not the same number under both decimal marks."""
        cells = (cell for cell in self.present if "." in cell or "," in cell)
        return next((cell for cell in cells if to_number(cell, ".") != to_number(cell, ",")), None)

    def as_numbers(self, mark: str) -> NDArray[np.float64]:
        values: dict[str, float] = {}
        units: dict[str, str] = {}  # the first cell that has each
        for cell in self.present:
            if PLAIN[mark].fullmatch(cell):
                values[cell] = float(cell.replace(",", "."))
                units.setdefault("", cell)
            elif number := to_number(cell, mark):
                values[cell] = number.value
                units.setdefault(number.unit, cell)
        if len(units.keys() - {""}) > 1 or ("%" in units and len(units) > 1):
            first, second, *_ = units.values()
            problem = f"is not in the unit of {quoted(first)} above it. Write them all in one"
            raise self.refuse(second, problem)
        if unit := "".join(units):
            self.notes.append(f"{quoted(self.name)} is in {unit}.")
        if odd := [cell for cell in self.distinct if cell not in values and cell not in MISSING]:
            self.notes.append(f"In {quoted(self.name)}, {quoted(odd[0])} is read as missing.")
        return np.array([values.get(cell, math.nan) for cell in self.cells], np.float64)

    def as_text(self, verbatim: bool) -> NDArray[Any]:
        absent = set() if verbatim else MISSING.intersection(self.distinct)
        present = [cell for cell in self.distinct if cell not in absent]
        if "NA" in absent and all(re.fullmatch("[A-Z]{2}", cell) for cell in present):
            absent = absent - {"NA"}  # Namibia, or North America
            self.notes.append(
                f"In {quoted(self.name)}, NA is kept as a code like the others. If it means no "
                "value, pass missing=['NA']."
            )
        spellings: dict[str, str] = {}
        for cell in present:
            if (first := spellings.setdefault(cell.casefold().rstrip("."), cell)) != cell:
                self.notes.append(
                    f"In {self.place(cell)}, {quoted(cell)} is kept apart from {quoted(first)}."
                )
                break
        # Objects, because a fixed-width array would give every cell the room of the longest.
        return np.array(["" if cell in absent else cell for cell in self.cells], object)


def _may_be_thousands(column: Column, cell: str, separator: str) -> bool:
    """Whether a cell like 1.250 or 1,250 is in doubt, when nothing else in the file decides."""
    if "," in cell or separator == ";":
        return True
    # A program that writes 1.250 for a decimal does not write 950 beside it.
    cells = column.present
    padded = any("." in other and other.endswith("0") for other in cells)
    return separator != "," and padded and any("." not in other for other in cells)


def _decimal_mark(columns: list[Column], separator: str) -> str:
    """A file has one. A cell such as 0,5 or 1,234.5 settles it for every column."""
    sure = {column.marks[0]: column for column in reversed(columns) if len(column.marks) == 1}
    if len(sure) == 2:
        point, comma = (next(sure[mark].strays(_OTHER_MARK[mark])) for mark in ".,")
        raise sure[","].refuse(
            comma,
            f"has a decimal comma, but {quoted(point)} in {sure['.'].place(point)} has a decimal "
            "point. Write them all in one way",
        )
    if sure:
        return next(iter(sure))
    for column in columns:
        if (cell := column.telling_cell()) and _may_be_thousands(column, cell, separator):
            point, comma = (f"{n.value:g}" for mark in ".," if (n := to_number(cell, mark)))
            advice = f'Pass decimal="." for {point} or decimal="," for {comma}'
            raise column.refuse(cell, f"can be read in two ways. {advice}")
    return "."


def to_arrays(
    columns: list[Column], separator: str, decimal: str | None, text: Collection[str]
) -> dict[str, NDArray[Any]]:
    for column in columns:
        if column.name not in text:
            column.look_for_numbers(decimal or ".,")
    mark = decimal or _decimal_mark([column for column in columns if column.marks], separator)
    return {c.name: c.as_numbers(mark) if c.marks else c.as_text(c.name in text) for c in columns}
