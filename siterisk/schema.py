"""A model's record schema, and the one place where cells become values."""

import math
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache, cached_property
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from siterisk.errors import quoted
from siterisk.tables.cells import (
    AmbiguousCellError,
    DateOrder,
    category_key,
    date_order,
    is_blank_quantity,
    read_date,
    read_number,
    tidy,
    to_text,
)
from siterisk.tables.table import Table

ColumnType = Literal["category", "number", "date"]
Value = str | float | date | None
Values = dict[str, list[Value]]
T = TypeVar("T")
_MONTH_DAYS = 27


def _each(convert: Callable[[Any], T], cells: Sequence[Any]) -> list[T]:
    """Converts each different cell of a long column once."""
    return list(map(cache(convert) if len(cells) > 20 else convert, cells))


class RecordField(BaseModel):
    name: str
    type: ColumnType | Literal["text"]
    values: list[str] = []  # the categories seen in training, commonest first; made-up texts
    minimum: float | None = None
    maximum: float | None = None
    dates: DateOrder | None = None
    blanks: list[str] = []  # this column's own spellings of "no value"
    can_be_missing: bool = True
    terms: dict[str, float] = {}  # words for numbers; with any, no value may leave the range

    @cached_property
    def spellings(self) -> dict[str, str]:
        return {category_key(value): value for value in self.values}

    @cached_property
    def _term_values(self) -> dict[str, float]:
        """ "Low" will do for "Low Risk"."""
        whole = {category_key(term): value for term, value in self.terms.items()}
        return {term.removesuffix(" risk"): value for term, value in whole.items()} | whole

    def _allows(self, value: Any) -> bool:
        return not self.terms or self.minimum <= value <= self.maximum

    @property
    def _expectation(self) -> str:
        if self.terms:
            terms = ", ".join(self.terms)
            return f"is not from {self.minimum:g} to {self.maximum:g}, nor one of: {terms}"
        return f"is not a {self.type}. Correct it, or leave it empty if it is not known"

    def parse(self, table: Table) -> list[Value]:
        """Category keys, floats or dates, with None where the cell is missing."""
        cells = table.column(self.name)
        if self.type in ("category", "text"):
            return _each(lambda cell: category_key(cell) or None, cells)
        if self.type == "number" and (numbers := self._plain_numbers(table, cells)):
            return numbers
        read = self._reader(table, cells)

        def quantity(cell: str) -> Value:
            key = category_key(cell)
            if key in self._term_values:
                return self._term_values[key]
            if is_blank_quantity(key) or key in self.blanks:
                return None
            try:
                if (value := read(cell)) is not None and self._allows(value):
                    return value
                problem = self._expectation
            except AmbiguousCellError as ambiguity:
                problem = str(ambiguity)
            raise table.fault(cells.index(cell), self.name, f"{quoted(cell)} {problem}")

        return _each(quantity, cells)

    def parse_period(self, table: Table) -> list[Value]:
        """Dates that belong to one period. The order learned in training must not scatter them."""
        days, cells = self.parse(table), set(table.column(self.name))
        if self.dates and not (table.dates or date_order(cells)):
            other: DateOrder = "month-first" if self.dates == "day-first" else "day-first"
            own, swapped = (
                [day.toordinal() for cell in cells if (day := read_date(cell, order))] or [0]
                for order in (self.dates, other)
            )
            if max(own) - min(own) > max(_MONTH_DAYS, 3 * (max(swapped) - min(swapped))):
                return self.model_copy(update={"dates": None}).parse(table)  # which asks
        return days

    def _plain_numbers(self, table: Table, cells: list[str]) -> list[Value] | None:
        """At once, where Python reads every cell as `read_number` would."""
        if table.decimal == "," or "_" in "".join(cells) or self._has_numerals:
            return None
        try:
            numbers = list(map(float, cells))
        except ValueError:
            return None
        are_valid = numbers and math.isfinite(sum(numbers))
        if are_valid and self._allows(min(numbers)) and self._allows(max(numbers)):
            return list(numbers)
        return None

    @cached_property
    def _has_numerals(self) -> bool:
        """Among its terms and blanks, which then stand for something else."""
        return any(character.isdigit() for character in "".join([*self.terms, *self.blanks]))

    def _reader(self, table: Table, cells: list[str]) -> Callable[[str], Value]:
        if self.type == "number":
            return lambda cell: read_number(cell, table.decimal)
        if table.source is None:  # in a request, no record may change how another reads
            return lambda cell: read_date(cell, date_order([cell]) or table.dates or self.dates)
        order = table.dates or date_order(set(cells)) or self.dates
        return lambda cell: read_date(cell, order)

    def clean(self, table: Table) -> list[str]:
        """The column in the one spelling that reads the same in any file."""
        if self.type in ("category", "text"):
            cells, trimmed = table.column(self.name), tidy if self.type == "category" else str.strip
            return _each(lambda cell: trimmed(cell) if category_key(cell) else "", cells)
        return _each(to_text, self.parse(table))

    def doubt(self, value: Value) -> str | None:
        """Why the model has no experience of this value, if so."""
        if value is None:
            return None if self.can_be_missing else "is empty, which it never was in training"
        if isinstance(value, str) and value not in self.spellings:
            return f"{quoted(value)} was not seen in training"
        if isinstance(value, float) and self.minimum is not None and self.maximum is not None:
            margin = (self.maximum - self.minimum) / 4
            if not self.minimum - margin <= value <= self.maximum + margin:
                seen = f"{self.minimum:g} to {self.maximum:g}"
                return f"{value:g} is far outside the training range of {seen}"
        return None


class RecordSchema(BaseModel):
    fields: list[RecordField]
    id: str | None = None  # the column that names a record; optional in requests

    @cached_property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @cached_property
    def text(self) -> str | None:
        return next((field.name for field in self.fields if field.type == "text"), None)

    def field(self, name: str) -> RecordField:
        return self.fields[self.names.index(name)]

    def parse(self, table: Table) -> Values:
        return {field.name: field.parse(table) for field in self.fields}

    def ids(self, table: Table) -> list[str]:
        """Each record's id, or "" where it has none."""
        column = table.find(self.id) if self.id else None
        if column is None:
            return [""] * len(table)
        return [category_key(cell) for cell in table.columns[column]]

    def clean(self, table: Table) -> Table:
        """Only the model's inputs and the id, each in its plain spelling."""
        columns = {field.name: field.clean(table) for field in self.fields}
        if self.id:
            columns[self.id] = self.ids(table)
        return Table(columns, len(table), decimal=".")

    def warnings(self, values: Values) -> dict[int, list[str]]:
        """For each record that lies outside what the model has seen, the reasons."""
        found: dict[int, list[str]] = {}
        for field in self.fields:
            column = values[field.name]
            doubts = {value: doubt for value in set(column) if (doubt := field.doubt(value))}
            if doubts:
                for row, value in enumerate(column):
                    if value in doubts:
                        found.setdefault(row, []).append(f"{field.name}: {doubts[value]}")
        if all(None in column for column in values.values()):
            for row, record in enumerate(zip(*values.values(), strict=True)):
                if record.count(None) == len(record):
                    found[row] = ["every field is empty"]
        return found

    def examples(self, count: int) -> list[dict[str, str]]:
        """Made-up valid records, for checking a bundle without keeping anyone's real ones."""

        def cell(field: RecordField, index: int) -> str:
            if field.type == "date":
                return date(2020, index % 12 + 1, index % 28 + 1).isoformat()
            if field.minimum is not None and field.maximum is not None:
                return f"{field.minimum + (field.maximum - field.minimum) * index / count:.2f}"
            return field.values[index % len(field.values)] if field.values else ""

        return [{field.name: cell(field, index) for field in self.fields} for index in range(count)]
