"""Parses a table of narratives: its text, its types, and any extra training files."""

import re
from collections import Counter
from dataclasses import replace

from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.kinds.accident_type.precursors import shipped_cues
from siterisk.kinds.accident_type.reading import Reading
from siterisk.kinds.accident_type.settings import NarrativeData
from siterisk.schema import RecordField, RecordSchema
from siterisk.tables.cells import category_key
from siterisk.tables.table import Table
from training.classes.names import read_classes, require_enough
from training.contract import ColumnRole, DataSet, ParsedData
from training.kinds.accident_type.precursor_words import precursor_words
from training.text.columns import text_column

MOST_TYPES = 200
PROMPT, COMPLETION = "prompt", "completion"
TYPE = "\0type"  # the extra rows' target, under a name that no file's column has
_STOP_MARK = re.compile(r"\s(?:END|#{3})\s*$")
_EXAMPLES = [
    "The roofer was carrying sheets near the edge and fell twelve feet.",
    "While the crew was unloading pipe, a bundle rolled off and struck a labourer.",
    "A carpenter was trimming a board when the saw cut his hand.",
    "An apprentice was walking to the gate and tripped over a cable.",
]


def reading_of(schema: RecordSchema, settings: NarrativeData, passage_words: int = 0) -> Reading:
    return Reading(
        text=schema.names[0],
        context=schema.names[1:],
        outcome_cues=shipped_cues() if settings.precursors else [],
        passage_words=passage_words,
    )


def parse_narratives(table: Table, extra: list[Table], settings: NarrativeData) -> ParsedData:
    if settings.target is None and not table.find(COMPLETION):
        raise SiteriskError("Name the column that holds the accident's type with `--target`.")
    target = table.require(settings.target or COMPLETION)
    id_column = table.require(settings.id) if settings.id else None
    roles = {target: "target"}
    given = [(id_column, "id")] if id_column else []
    given += [(table.require(name), "ignored") for name in settings.ignore]
    given += [(table.require(name), "input") for name in settings.context]
    text = text_column(table, settings.text or table.find(PROMPT), {target, *dict(given)})
    for name, role in [*given, (text, "text")]:
        if roles.setdefault(name, role) != role:
            raise SiteriskError(
                f"{quoted(name)} has two roles, {roles[name]} and {role}. Keep one."
            )
    fields = [RecordField(name=text, type="text", values=_EXAMPLES)]
    fields += [RecordField(name=name, type="category") for name in roles if roles[name] == "input"]
    schema = RecordSchema(fields=fields, id=id_column)

    table = _without_stop_marks(table, target)
    types, labels = read_classes(table, target, [], MOST_TYPES, "type")
    types.sort(key=category_key)
    counts = Counter(label for label in labels if label is not None)
    require_enough(table, counts.total())
    reading = reading_of(schema, settings)
    narratives = reading.narratives(table)
    empty = sum(
        not one and label is not None for one, label in zip(narratives, labels, strict=True)
    )
    require_enough(table, counts.total() - empty, "a target and a text to read")
    notes = [f"Types: {', '.join(f'{name} ({count:,})' for name, count in counts.most_common())}."]
    if empty:
        cause = "no text before their outcome" if settings.precursors else "no text"
        notes.append(f"{empty:,} rows have {cause}. They are scored, and teach nothing.")
    data = DataSet(
        file=table.source or "",
        record_schema=schema,
        columns=[_role(name, roles.get(name)) for name in table.columns],
        notes=notes,
        facts={
            "levels": types,
            "ordered": False,
            "precursor_words": precursor_words(table.column(text), labels, types),
        },
    )
    aside = _extra_rows(extra, data, target, set(map(category_key, narratives)), reading)
    return ParsedData(data, table, list(labels), aside)


def _role(name: str, role: str | None) -> ColumnRole:
    if role is None:
        return ColumnRole(name=name, role="ignored")
    if role in ("text", "input"):
        return ColumnRole(name=name, role="input", type="text" if role == "text" else "category")
    return ColumnRole(name=name, role=role)


def _without_stop_marks(table: Table, target: str) -> Table:
    if category_key(target) != COMPLETION:
        return table
    cells = [_STOP_MARK.sub("", cell) for cell in table.columns[target]]
    return replace(table, columns=table.columns | {target: cells})


def _extra_rows(
    files: list[Table], data: DataSet, target: str, seen: set[str], reading: Reading
) -> dict[str, Table]:
    """Less those that repeat a text, which could be the holdout's."""
    if not files:
        return {}
    types = {category_key(name): name for name in data.facts["levels"]}
    columns: dict[str, list[str]] = {name: [] for name in [*data.record_schema.names, TYPE]}
    for table in files:
        text = table.find(reading.text) or table.find(PROMPT) or table.require(reading.text)
        own = table.find(target) or table.find(COMPLETION) or table.require(target)
        table, kept = _without_stop_marks(table, own), []
        for row, (cell, label) in enumerate(
            zip(table.columns[text], table.columns[own], strict=True)
        ):
            key, narrative = category_key(label), category_key(reading.narrative(cell))
            if key and key not in types:
                hint = suggest(label, types.values())
                problem = f"{quoted(label)} is not a type of {data.file}. {hint}"
                raise table.fault(row, own, f"{problem} Correct it or remove the row")
            if key and narrative and narrative not in seen:
                seen.add(narrative)
                kept.append(row)
        data.notes.append(
            f"{table.source}: {len(kept):,} extra rows, for training only. "
            f"{len(table) - len(kept):,} others repeat a text or lack a text or type."
        )
        table = table.take(kept)
        columns[reading.text] += table.columns[text]
        columns[TYPE] += [types[category_key(label)] for label in table.columns[own]]
        for name in reading.context:
            columns[name] += table.column(name) if table.find(name) else [""] * len(table)
    return {"extra": Table(columns, len(columns[TYPE]))} if columns[TYPE] else {}
