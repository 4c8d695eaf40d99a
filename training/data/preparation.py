"""Joins a data set with the experts' labels, and splits off the holdout."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from siterisk.bundle import Bundle
from siterisk.errors import SiteriskError
from siterisk.runtime.arrays import Indices, Mask
from siterisk.settings import ModelSettings
from siterisk.tables.identity import Identities, in_holdout, row_identities, side_keys
from siterisk.tables.reading import read_table
from siterisk.tables.table import Table
from training.contract import DataSet, Rows, Trainer, TrainingSetup, trainer_for
from training.data.labelled import Case, FileRows, settled_cases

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
    def is_filed_holdout(self) -> Mask:
        return self.holdout & (np.arange(len(self.rows)) < len(self.recorded))

    @property
    def filed_holdout(self) -> Rows:
        """The file's holdout rows with the file's labels, which no expert's label can move."""
        rows = self.rows.where(self.is_filed_holdout)
        rows.labels = [self.recorded[row] for row in np.flatnonzero(self.is_filed_holdout)]
        return rows

    def evidence(self) -> tuple[Indices, Rows, Mask, Mask]:
        """The holdout for the gate: its places, its rows, and which are the file's and current.

        A row that an expert has labelled is there twice, with the file's label and with theirs.
        """
        filed = np.flatnonzero(self.is_filed_holdout)
        labelled = np.flatnonzero(self.holdout & self.rows.from_expert)
        places, rows = np.append(filed, labelled), self.rows
        labels = [self.recorded[row] for row in filed] + [rows.labels[row] for row in labelled]
        is_filed, from_expert = np.arange(len(places)) < len(filed), rows.from_expert[places]
        held = Rows(rows.table.take(places.tolist()), labels, rows.identities[places], ~is_filed)
        return places, held, is_filed, ~(is_filed & from_expert)

    def setup(self, bundle: Path, study: Path, parent: Bundle | None = None) -> TrainingSetup:
        return TrainingSetup(self.data, self.aside, bundle, study, parent)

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
    for option in set(attached or ()) - set(roles.files):
        raise SiteriskError(f"A {settings.kind} model takes no `--{option}`. Drop it.")
    if file is None and trainer.needs_file:
        raise SiteriskError(f"A {settings.kind} model needs a file: `siterisk add NAME FILE`.")
    tables = {
        option: [read_table(path, None, roles.dates) for path in paths]
        for option, paths in with_shipped(trainer, attached or {}).items()
    }
    table = read_table(file, roles.sheet, roles.dates) if file else Table({}, 0)
    found = trainer.parse(table, tables)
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
    if found.holdout is not None:
        holdout = found.holdout
    elif not trainer.needs_labels:
        holdout &= holdout.sum() >= FEWEST_USEFUL_HOLDOUT_ROWS
    elif min(holdout.sum(), len(set(sides[~holdout])) // 2) < FEWEST_HOLDOUT_ROWS:
        raise SiteriskError(
            f"{data.file} has too few different rows to train on some and score on others. "
            "Bring more rows, or more columns."
        )
    rows = Rows(cleaned, list(recorded), identities, np.zeros(len(recorded), bool))
    unmarked = np.zeros(len(recorded), np.uint64)
    prepared = Prepared(data, rows, recorded, holdout, unmarked, found.aside)
    if cases := settled_cases(trainer, data, labels):
        _take_cases(prepared, cases, roles.holdout)
    return prepared


def _take_cases(prepared: Prepared, cases: list[Case], share: float) -> None:
    """A case that is one of the file's rows corrects it. Any other becomes a row of its own."""
    rows, schema = prepared.rows, prepared.data.record_schema
    file = None if all(case.has_id for case in cases) else FileRows(schema, rows, prepared.holdout)
    named = np.array([case.key for case in cases if case.has_id], np.uint64)
    with_id = defaultdict(list)
    for row in np.flatnonzero(np.isin(rows.identities, named)).tolist():
        with_id[int(rows.identities[row])].append(row)
    added: list[Case] = []
    unnamed: list[Case] = []
    for case in cases:
        own = with_id[case.key] if case.has_id else []
        if file and case.is_content and schema.text and not case.has_id:
            equal = file.with_inputs.get(case.key, [])
            own = [row for row in equal if case.answers_as(prepared.recorded[row])]
        for row in own:
            rows.labels[row], prepared.label_identities[row] = case.label, case.mark
        if not own:
            (added if case.has_id else unnamed).append(case)
    identities = [case.key for case in added]
    if file:
        new = file.without_copies(unnamed)
        if copies := len(unnamed) - len(new):
            prepared.data.notes.append(f"{copies:,} labels repeat the file's own rows; not used.")
        added, identities = added + new, identities + file.identities(new)

    columns = {name: [case.record.get(name, "") for case in added] for name in rows.table.columns}
    own_identities = np.array(identities, np.uint64)
    sides = side_keys(schema, Table(columns, len(added)), own_identities)
    for name, cells in columns.items():
        rows.table.columns[name] += cells
    rows.table.length += len(added)
    rows.labels += [case.label for case in added]
    rows.identities = np.append(rows.identities, own_identities)
    held = in_holdout(sides, share) & prepared.holdout.any()
    prepared.holdout = np.append(prepared.holdout, held)
    marks = np.array([case.mark for case in added], np.uint64)
    prepared.label_identities = np.append(prepared.label_identities, marks)
    rows.from_expert = prepared.label_identities != 0
