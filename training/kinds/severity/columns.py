"""Works out what type each column is, and what the training rows hold in it."""

import re
from collections import Counter

from siterisk.schema import ColumnType, RecordField, RecordSchema, Values
from siterisk.tables.cells import (
    AmbiguousCellError,
    category_key,
    commonest_spellings,
    date_order,
    is_blank_quantity,
    read_date,
    read_number,
)
from siterisk.tables.table import Table

_NAMES_A_DATE = re.compile(r"(?i:(?<![a-z])(date|datum|day)(?![a-z]))|[a-z]Date")
_READABLE_SHARE = 0.9
_MOST_STRAY_SPELLINGS = 50


def infer_field(table: Table, name: str, given: ColumnType | None) -> RecordField:
    """A number or date column may hold a few stray words. They count as missing, and are named."""
    counts = Counter(table.columns[name])
    filled = {cell: n for cell, n in counts.items() if not is_blank_quantity(category_key(cell))}
    order = table.dates or date_order(filled)

    def reads_as(field_type: ColumnType, cell: str) -> bool:
        try:
            if field_type == "date":
                return read_date(cell, order) is not None
            # A leading zero marks a code.
            is_code = given is None and re.fullmatch(r"0\d+", cell.strip())
            return not is_code and read_number(cell, table.decimal) is not None
        except AmbiguousCellError:
            return True  # parsing the column then stops with the remedy

    candidates: list[ColumnType] = ["number", "date"]
    if _NAMES_A_DATE.search(name):  # only the name tells Excel's day numbers from others
        candidates.reverse()
    for field_type in candidates:
        if given not in (None, field_type) or not filled:
            continue
        stray: list[str] = []
        for cell in filled:
            if not reads_as(field_type, cell):
                stray.append(cell)
                if len(stray) > _MOST_STRAY_SPELLINGS:
                    break
        else:
            share = 1 - sum(filled[cell] for cell in stray) / sum(filled.values())
            # Among a handful of values, as in 1, 2, 3 and "4+", a word is one of the categories.
            plausible = not stray or len(filled) - len(stray) > 10
            has_codes = any(cell.strip().isdecimal() for cell in stray)
            if given or (share >= _READABLE_SHARE and plausible and not has_codes):
                blanks = sorted({category_key(cell) for cell in stray})
                dates = order if field_type == "date" else None
                return RecordField(name=name, type=field_type, dates=dates, blanks=blanks)
    return RecordField(name=name, type=given or "category")


def observed_schema(schema: RecordSchema, table: Table, values: Values) -> RecordSchema:
    """The schema with the categories, ranges and gaps of these rows."""
    fields = []
    for field in schema.fields:
        seen = set(values[field.name])
        update: dict[str, object] = {"can_be_missing": None in seen}
        if field.type == "category":
            update["values"] = commonest_spellings(table.columns[field.name])
        elif numbers := [value for value in seen if isinstance(value, float)]:
            update |= {"minimum": min(numbers), "maximum": max(numbers)}
        fields.append(RecordField.model_validate(field.model_dump() | update))
    return RecordSchema(fields=fields, id=schema.id)
