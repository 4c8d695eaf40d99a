"""The one table type: named columns of text, whatever they were read from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from siterisk.errors import RecordError, SiteriskError, nearest, quoted, suggest
from siterisk.tables.cells import DateOrder, fold, to_text

MAX_COLUMNS = 2_000
MAX_CELL_CHARACTERS = 100_000


@dataclass
class Table:
    columns: dict[str, list[str]]
    length: int
    decimal: str | None = None
    dates: DateOrder | None = None
    source: str | None = None  # the file's name
    lines: Sequence[int] | None = None  # each row's place in that file

    def __len__(self) -> int:
        return self.length

    @classmethod
    def from_records(cls, records: Sequence[Mapping[str, Any]], required: Sequence[str]) -> "Table":
        """Records as a table. Each must have the required fields, in any letter case."""
        columns: dict[str, list[str]] = {name: [] for name in required}
        names = _Names(required)
        for index, record in enumerate(records):
            for key, value in record.items():
                name = key if key in columns else names.resolve(str(key))
                if name not in columns:
                    columns[name] = []
                cells = columns[name]
                if len(cells) > index:
                    raise _fault(index, name, "is given twice. Keep one spelling")
                cells.extend([""] * (index - len(cells)))
                cells.append(_cell(value, index, name))
            for name in required:
                if len(columns[name]) <= index:
                    raise _absent(index, name, [str(key) for key in record], required)
        for cells in columns.values():
            cells.extend([""] * (len(records) - len(cells)))
        return cls(columns, len(records))

    def find(self, name: str) -> str | None:
        """This table's spelling of a column name."""
        if name in self.columns:
            return name
        folded = fold(name)
        found = [column for column in self.columns if _squeezed(column) == _squeezed(name)]
        return (
            found[0]
            if len(found) == 1
            else next((one for one in found if fold(one) == folded), None)
        )

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise SiteriskError(
                f"{self.source or 'The table'} has no column {quoted(name)}. "
                f"{suggest(name, self.columns)}"
            )
        return found

    def column(self, name: str) -> list[str]:
        return self.columns[self.require(name)]

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """Only those columns, under their new names."""
        return replace(self, columns={new: self.column(old) for old, new in names.items()})

    def aliased(self, columns: Mapping[str, str]) -> "Table":
        """With each of those names standing for the column that it maps to."""
        added = {name: self.column(own) for name, own in columns.items()}
        return replace(self, columns=self.columns | added)

    def take(self, rows: Iterable[int]) -> "Table":
        rows = list(rows)
        return replace(
            self,
            columns={name: [cells[row] for row in rows] for name, cells in self.columns.items()},
            length=len(rows),
            lines=None if self.lines is None else [self.lines[row] for row in rows],
        )

    def spread(self, most: int) -> "Table":
        """At most that many rows, evenly spaced."""
        step = len(self) // most + 1
        return self if step == 1 else self.take(range(0, len(self), step))

    def records(self) -> list[dict[str, str]]:
        rows = zip(*self.columns.values(), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def fault(self, row: int, column: str, problem: str) -> RecordError:
        """An error that names the place as the user knows it: a file's row, or a record."""
        if self.lines is None:
            return _fault(row, column, problem)
        place = f"{self.source}, row {self.lines[row]}, column {quoted(column)}"
        return RecordError(f"{place}: {problem}.", row, column)


@lru_cache(maxsize=4_096)
def _squeezed(name: str) -> str:
    """ "Event Date", "event_date" and "EventDate" name one column, unless a table has several."""
    return re.sub(r"(?<=[^\W\d_])[ _-]+(?=[^\W\d_])", "", fold(name))


class _Names:
    """Maps every spelling of a field to the first one seen."""

    def __init__(self, known: Sequence[str]) -> None:
        self._known = known
        self._by_fold: dict[str, str] = {}

    def resolve(self, key: str) -> str:
        self._by_fold = self._by_fold or _by_fold(tuple(self._known)).copy()
        if len(self._by_fold) > MAX_COLUMNS:
            raise SiteriskError(f"The records have over {MAX_COLUMNS:,} fields. Send fewer.")
        return self._by_fold.setdefault(fold(key), key)


@lru_cache(maxsize=64)
def _by_fold(names: tuple[str, ...]) -> dict[str, str]:
    return {fold(name): name for name in names}


def _fault(index: int, field: str, problem: str) -> RecordError:
    return RecordError(f"records[{index}], field {quoted(field)}: {problem}.", index, field)


def _absent(index: int, field: str, given: list[str], required: Sequence[str]) -> RecordError:
    known = {fold(name) for name in required}
    near = nearest(field, [key for key in given if fold(key) not in known])
    remedy = f"Rename {quoted(near)} to it" if near else "Add it, as null if it is not known"
    return _fault(index, field, f"is missing. {remedy}")


def _cell(value: Any, index: int, field: str) -> str:
    if isinstance(value, list | dict):
        raise _fault(index, field, "holds a list or an object. Send text, a number or null")
    text = to_text(value)
    if len(text) > MAX_CELL_CHARACTERS:
        raise _fault(index, field, f"is over {MAX_CELL_CHARACTERS:,} characters. Shorten it")
    return text
