"""Turns labels into cases, each on the side of the holdout that it would have in a file."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from siterisk.errors import SiteriskError
from siterisk.labels.cases import BY_CONTENT, Inputs
from siterisk.predictor import predictor_type
from siterisk.runtime.arrays import Mask
from siterisk.schema import RecordSchema
from siterisk.tables.identity import COPIES_KEPT_TOGETHER, copy_identity, digest, record_keys
from siterisk.tables.table import Table
from training.contract import DataSet, Rows, Trainer


@dataclass
class Case:
    """With one question about it, and all that reviewers said to that."""

    key: int  # of its record
    record: dict[str, str]
    question: str
    has_id: bool
    is_content: bool  # its record is all that names it
    batch: Any  # of its first label
    copy: int  # how many cases with its inputs came before it
    verdicts: dict[str, Any] = field(default_factory=dict)  # by reviewer, the latest last
    label: Any = None

    def answers_as(self, other: Any) -> bool:
        """Whether that label answers the same question."""
        return not self.question or self.question in other

    @property
    def mark(self) -> int:
        """By which a version knows that it has met this verdict."""
        key = digest(f"{self.key} {self.question}") if self.question else self.key
        return digest(f"label {key} {json.dumps(self.label).casefold()}")


def settled_cases(trainer: Trainer, data: DataSet, labels: list[dict[str, Any]]) -> list[Case]:
    """A reviewer's latest label on a case stands, and the kind settles between reviewers."""
    if not labels:
        return []
    schema, predictor = data.record_schema, predictor_type(trainer.settings.kind)
    cases: dict[Any, Case] = {}
    read, unusable = cache(lambda text: _read_record(schema, json.loads(text))), 0
    for label in labels:
        found = read(json.dumps(label["record"]))
        verdict = trainer.completed(label["label"], label.get("prediction"))
        if found is None or trainer.settle(data, [verdict]) is None:
            unusable += 1
            continue
        # Ids and contents are read again, since the columns may have changed since the label came.
        (key, record), question = found, predictor.question(verdict)
        has_id = bool(schema.id and record[schema.id])
        is_content = label.get("case", BY_CONTENT).startswith(BY_CONTENT)
        named = predictor.identifying(record, verdict)
        case = cases.setdefault(
            (
                (key if named is record else str(named)) if has_id or is_content else label["case"],
                question,
            ),
            Case(
                key, record, question, has_id, is_content, label.get("batch"), label.get("copy", 0)
            ),
        )
        case.key, case.record = key, record
        case.verdicts.pop(label["reviewer"], None)
        case.verdicts[label["reviewer"]] = verdict
    if unusable:
        data.notes.append(f"{unusable:,} labels no longer fit the columns or levels; not used.")
    for case in cases.values():
        case.label = trainer.settle(data, list(case.verdicts.values()))
    return list(cases.values())


def _read_record(schema: RecordSchema, record: dict[str, str]) -> tuple[int, dict[str, str]] | None:
    table = Table.from_records([record], required=())
    # A label may be older than a column.
    table.columns |= {name: [""] for name in schema.names if table.find(name) is None}
    try:
        return record_keys(schema, table)[0], record | schema.clean(table).records()[0]
    except SiteriskError:
        return None


class FileRows:
    """The file's rows, to find those that cases without an id may be."""

    def __init__(self, schema: RecordSchema, rows: Rows, is_held: Mask) -> None:
        keys = record_keys(RecordSchema(fields=schema.fields), rows.table)
        self._rows, self._is_held, self._inputs = rows, is_held, Inputs(keys)
        self.with_inputs: dict[int, list[int]] = defaultdict(list)
        for row, key in enumerate(keys):
            self.with_inputs[key].append(row)

    def without_copies(self, cases: list[Case]) -> list[Case]:
        """Less those of a batch that brings the file's own rows and targets again."""
        batches = defaultdict(list)
        for case in cases:
            batches[case.batch].append(case)
        copies = set()
        for batch in batches.values():
            if self._inputs.are_repeated_in(Inputs(case.key for case in batch)):
                said = Counter(
                    (key, str(self._rows.labels[row]))
                    for key in {case.key for case in batch}
                    for row in self.with_inputs.get(key, ())
                )
                for case in batch:
                    if said[place := (case.key, str(case.label))]:
                        said[place] -= 1
                        copies.add(id(case))
        return [case for case in cases if id(case) not in copies]

    def identities(self, cases: list[Case]) -> list[int]:
        """A case takes the identity, and so the side, of the row that it may be a copy of."""
        identities = []
        for case in cases:
            equal, copy = self.with_inputs.get(case.key, []), case.copy
            if len(equal) <= COPIES_KEPT_TOGETHER:
                equal = [row for row in equal if self._is_held[row]][:1] * len(equal) or equal
            is_in_file = copy < len(equal)
            identities.append(
                int(self._rows.identities[equal[copy]])
                if is_in_file
                else copy_identity(case.key, copy)
            )
        return identities
