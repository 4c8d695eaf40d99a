"""Joins a data set with the experts' labels, and splits off the holdout."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from siterisk.arrays import Mask
from siterisk.bundle import Bundle
from siterisk.errors import SiteriskError
from siterisk.identity import Identities, digest, in_holdout, record_keys, row_identities, side_keys
from siterisk.schema import RecordSchema
from siterisk.settings import ModelSettings
from siterisk.tables.reading import read_table
from siterisk.tables.table import Table
from training.contract import DataSet, Job, Rows, Trainer, trainer_for

FEWEST_HOLDOUT_ROWS = 2
FEWEST_USEFUL_HOLDOUT_ROWS = 20


@dataclass
class Prepared:
    """The file's rows, then those that experts added."""

    data: DataSet
    rows: Rows
    recorded: list[Any]  # the file's own labels, whatever experts said since
    holdout: Mask
    label_identities: Identities  # of the record and verdict together; zero for other rows
    aside: dict[str, Table]

    @property
    def training_side(self) -> Rows:
        return self.rows.where(~self.holdout)

    @property
    def yardstick_rows(self) -> Mask:
        return self.holdout & (np.arange(len(self.rows)) < len(self.recorded))

    @property
    def yardstick(self) -> Rows:
        """The file's holdout rows with the file's labels, which no expert's label can move."""
        rows = self.rows.where(self.yardstick_rows)
        rows.labels = [self.recorded[row] for row in np.flatnonzero(self.yardstick_rows)]
        return rows

    def job(self, bundle: Path, study: Path, parent: Bundle | None = None) -> Job:
        return Job(self.data, self.aside, bundle, study, parent)

    def save(self, folder: Path) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        folder.mkdir(parents=True, exist_ok=True)
        (folder / "data.json").write_text(self.data.model_dump_json(indent=1), "utf-8")
        _save_table(self.rows.table, folder / "records.parquet")
        for name, table in self.aside.items():
            _save_table(table, folder / f"{name}.aside.parquet")
        labels = {"labels": self.rows.labels, "recorded": self.recorded}
        (folder / "labels.json").write_text(json.dumps(labels), "utf-8")
        split = {
            "identity": self.rows.identities,
            "holdout": self.holdout,
            "label_identity": self.label_identities,
        }
        parquet.write_table(pa.table(split), folder / "split.parquet")

    @classmethod
    def load(cls, folder: Path) -> "Prepared":
        from pyarrow import parquet

        with parquet.ParquetFile(folder / "split.parquet") as file:
            split = file.read().to_pydict()
        stored = json.loads((folder / "labels.json").read_bytes())
        label_identities = np.array(split["label_identity"], np.uint64)
        table = _load_table(folder / "records.parquet")
        identities = np.array(split["identity"], np.uint64)
        rows = Rows(table, stored["labels"], identities, label_identities != 0)
        data = DataSet.model_validate_json((folder / "data.json").read_bytes())
        aside = {
            path.name.partition(".")[0]: _load_table(path)
            for path in sorted(folder.glob("*.aside.parquet"))
        }
        holdout = np.array(split["holdout"], bool)
        return cls(data, rows, stored["recorded"], holdout, label_identities, aside)


def _save_table(table: Table, path: Path) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    schema = pa.schema((name, pa.string()) for name in table.columns)
    parquet.write_table(pa.table(table.columns, schema), path)


def _load_table(path: Path) -> Table:
    from pyarrow import parquet

    columns = {}
    with parquet.ParquetFile(path) as file:
        records = file.read()
    for name, column in zip(records.column_names, records.columns, strict=True):
        # Through the dictionary, rows that repeat a category share one string.
        coded = column.combine_chunks().dictionary_encode()
        texts = coded.dictionary.to_pylist()
        columns[name] = [texts[code] for code in coded.indices.to_pylist()]
    return Table(columns, records.num_rows, decimal=".")


def with_shipped(trainer: Trainer, attached: Mapping[str, list[Path]]) -> dict[str, list[Path]]:
    return {option: [path] for option, path in trainer.shipped.items()} | dict(attached)


def prepare(
    file: Path | None,
    settings: ModelSettings,
    labels: list[dict[str, Any]],
    attached: Mapping[str, list[Path]] | None = None,
) -> Prepared:
    trainer, roles = trainer_for(settings), settings.data
    for option in set(attached or ()) - set(trainer.attachments):
        raise SiteriskError(f"A {settings.kind} model takes no `--{option}`. Drop it.")
    if file is None and trainer.needs_file:
        raise SiteriskError(f"A {settings.kind} model needs a file: `siterisk add NAME FILE`.")
    tables = {
        option: [read_table(path, None, roles.dates) for path in paths]
        for option, paths in with_shipped(trainer, attached or {}).items()
    }
    table = read_table(file, roles.sheet, roles.dates) if file else Table({}, 0)
    found = trainer.understand(table, tables)
    found.data.rows = len(table)
    data, table, recorded = found.data, found.table, found.labels
    schema = data.record_schema
    if unlabelled := [row for row, label in enumerate(recorded) if label is None]:
        first = ", ".join(str((table.lines or [])[row]) for row in unlabelled[:5])
        data.notes.append(f"{len(unlabelled):,} rows have no target and are not used: {first}…")
        table = table.take(row for row, label in enumerate(recorded) if label is not None)
        recorded = [label for label in recorded if label is not None]
    # Unused columns stay, because the gate may ask an older champion that used them.
    cleaned = schema.clean(table)
    cleaned.columns = table.columns | cleaned.columns
    identities = row_identities(schema, cleaned)
    sides = side_keys(schema, cleaned, identities)
    holdout = in_holdout(sides, roles.holdout)
    if not trainer.needs_labels:
        holdout &= holdout.sum() >= FEWEST_USEFUL_HOLDOUT_ROWS
    elif min(holdout.sum(), len(set(sides[~holdout])) // 2) < FEWEST_HOLDOUT_ROWS:
        raise SiteriskError(
            f"{data.file} has too few different rows to train on some and score on others. "
            "Bring more rows, or more columns."
        )
    rows = Rows(cleaned, list(recorded), identities, np.zeros(len(recorded), bool))
    unmarked = np.zeros(len(recorded), np.uint64)
    prepared = Prepared(data, rows, recorded, holdout, unmarked, found.aside)
    _take_labels(prepared, _settled(trainer, data, labels))
    if schema.text and len(rows) > len(recorded):
        # A label on a text of the holdout must not bring that text into training.
        added = side_keys(schema, rows.table, rows.identities)[len(recorded) :]
        prepared.holdout[len(recorded) :] = np.isin(added, sides[holdout])
    return prepared


@dataclass
class _Settled:
    record: dict[str, str]
    label: Any


def _settled(trainer: Trainer, data: DataSet, labels: list[dict[str, Any]]) -> dict[int, _Settled]:
    """One label for each record, by its key. A reviewer's latest verdict stands."""
    schema = data.record_schema
    records: dict[int, dict[str, str]] = {}
    verdicts: dict[int, dict[str, Any]] = defaultdict(dict)
    unusable = 0
    read = cache(lambda text: _read_record(schema, json.loads(text)))
    for label in labels:
        found = read(json.dumps(label["record"]))
        verdict = trainer.verdict(label["label"], label.get("prediction"))
        if found is None or trainer.settle(data, [verdict]) is None:
            unusable += 1
            continue
        key, record = found
        if question := trainer.question(verdict):
            key = digest(f"{key} {question}")
        records[key] = record
        verdicts[key].pop(label["reviewer"], None)
        verdicts[key][label["reviewer"]] = verdict
    if unusable:
        data.notes.append(f"{unusable:,} labels no longer fit the columns or levels; not used.")
    return {
        key: _Settled(record, trainer.settle(data, list(verdicts[key].values())))
        for key, record in records.items()
    }


def _read_record(schema: RecordSchema, record: dict[str, str]) -> tuple[int, dict[str, str]] | None:
    table = Table.from_records([record], required=())
    # A label may be older than a column.
    table.columns |= {name: [""] for name in schema.names if table.find(name) is None}
    try:
        return record_keys(schema, table)[0], record | schema.clean(table).records()[0]
    except SiteriskError:
        return None


def _take_labels(prepared: Prepared, settled: dict[int, _Settled]) -> None:
    """A label that names a row's id corrects that row. Any other adds a row to train on."""
    rows, id_column = prepared.rows, prepared.data.record_schema.id
    marks = {
        key: digest(f"label {key} {json.dumps(one.label).casefold()}")
        for key, one in settled.items()
    }
    named = {key for key, one in settled.items() if id_column and one.record[id_column]}
    corrected = set()
    for row in np.flatnonzero(np.isin(rows.identities, np.array(list(named), np.uint64))):
        key = int(rows.identities[row])
        rows.labels[row], prepared.label_identities[row] = settled[key].label, marks[key]
        corrected.add(key)
    added = [key for key in settled if key not in corrected]
    for name, cells in rows.table.columns.items():
        cells += [settled[key].record.get(name, "") for key in added]
    rows.table.length += len(added)
    rows.labels += [settled[key].label for key in added]
    # An added row without an id is another accident than the file's row with the same inputs.
    identities = [key if key in named else digest(f"added {key}") for key in added]
    rows.identities = np.append(rows.identities, np.array(identities, np.uint64))
    prepared.holdout = np.append(prepared.holdout, np.zeros(len(added), bool))
    added_marks = np.array([marks[key] for key in added], np.uint64)
    prepared.label_identities = np.append(prepared.label_identities, added_marks)
    rows.from_expert = prepared.label_identities != 0
