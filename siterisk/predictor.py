"""The serving half of a kind's contract."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple

from siterisk.bundle import Bundle
from siterisk.errors import SiteriskError
from siterisk.kinds import kind_named
from siterisk.labels.habits import Chances
from siterisk.runtime.arrays import Floats
from siterisk.schema import RecordField
from siterisk.settings import Section, validated
from siterisk.tables.drift import Profile
from siterisk.tables.frames import flat_columns
from siterisk.tables.table import Table

Answer = dict[str, Any]


class Period(NamedTuple):
    """What an answer about a group of records covers, such as one week of one site."""

    series: str
    start: str  # an ISO date
    records: int


class Predictor(ABC):
    # Each operation is a method `(table, options) -> list[Answer]`, named here with the type
    # of its options. Every kind has `predict` and `explain`.
    operations: ClassVar[dict[str, type[Section]]]
    # True where a few records take under a millisecond: the service then skips its thread pool.
    instant: ClassVar[bool] = False
    # Operations that answer for groups of the records, so those must all come at once.
    grouped: ClassVar[frozenset[str]] = frozenset()
    # True where equal records are one case, as texts are. Equal factors make no accidents one.
    content_is_identity: ClassVar[bool] = False
    # Fields for which a command takes an option, to name the file's column that holds them.
    column_options: ClassVar[tuple[str, ...]] = ()
    libraries: ClassVar[tuple[str, ...]] = ()  # what it imports beyond what every kind needs
    reload_tolerance: ClassVar[float] = 1e-4

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.schema, self.outdated = bundle.manifest.record_schema, bundle.manifest.outdated

    @abstractmethod
    def predict(self, table: Table, options: Any) -> list[Answer]: ...

    @abstractmethod
    def explain(self, table: Table, options: Any) -> list[Answer]: ...

    @abstractmethod
    def label_schema(self) -> dict[str, Any]:
        """The JSON schema of an expert's label."""

    def label_form(self, answer: Answer) -> dict[str, Any]:
        """What the review screen offers for that answer.

        Each of `choices` has `words` and the `label` that it sends. Each of `numbers` has a `name`
        ("" for the whole label), a starting `value` and, for a slider from 0 to 1, its `terms`.
        """
        schema = self.label_schema()
        if schema.get("type") in ("number", "integer"):
            return {"choices": [], "numbers": [{"name": "", "value": answer["prediction"]}]}
        names = schema.get("enum", [answer["prediction"]])
        return {"choices": [{"words": str(name), "label": name} for name in names], "numbers": []}

    @abstractmethod
    def check_label(self, label: Any) -> Any:
        """The label in its stored form, or a `SiteriskError` that says what is valid."""

    @abstractmethod
    def label_columns(self) -> dict[str, str]:
        """The columns in which a spreadsheet may hold a label: the part in each, or "" for all."""

    @abstractmethod
    def own_labels(self, table: Table, labels: Sequence[Any]) -> list[Any]:
        """Its own answer to what each label answers, in a label's form."""

    @staticmethod
    def question(label: Any) -> str:
        """What a label answers, where a case can have several that stand side by side."""
        return ""

    @staticmethod
    def identifying(record: dict[str, str], label: Any) -> dict[str, str]:
        """The record with only what names the label's case, where it also holds more."""
        return record

    def agrees(self, label: Any, own: Any) -> bool:
        return bool(label == own)

    @abstractmethod
    def losses(self, table: Table, labels: Sequence[Any]) -> Floats:
        """What the gate compares: a non-negative loss for each labelled record."""

    @abstractmethod
    def baseline_losses(self, labels: Sequence[Any]) -> Floats:
        """The same for the trivial answer, which does not look at the record."""

    def gravest_losses(self, table: Table, labels: Sequence[Any]) -> Floats | None:
        """The same for telling the gravest class from the rest, where that is another question."""
        return None

    def chances(self, table: Table, labels: Sequence[Any]) -> list[Chances | None]:
        """For screening reviewers. None where it cannot say what a careful one would choose."""
        return [None] * len(labels)

    def misbehaviour(self) -> list[str]:
        """What it gets wrong among cases that need no label. The gate rejects it for any."""
        return []

    def details(self) -> dict[str, Any]:
        """What a client needs to show this model, beyond its schemas."""
        return {}

    @property
    def watched(self) -> list[RecordField]:
        """The fields whose drift means something. Dates always move on."""
        return [field for field in self.schema.fields if field.type != "date"]

    @cached_property
    def profile(self) -> Profile | None:
        return Profile.read(self.bundle.folder)

    def subjects(self, table: Table, answers: list[Answer]) -> list[dict[str, str]]:
        """What each answer is about, as the record that a label on it would name."""
        return self.schema.clean(table).records()

    def period(self, answer: Answer) -> Period | None:
        """None unless it answers for a group of records."""
        return None

    def title(self, answer: Answer) -> str | None:
        """What an answer is about, where that is no single row."""
        return None

    def remarks(self, explanation: dict[str, Any]) -> list[str]:
        """What an explanation holds besides `words` and `factors`, as lines of text."""
        return []

    def sheet(
        self, operation: str, table: Table, options: Mapping[str, Any]
    ) -> dict[str, list[Any]] | None:
        """A command's output, where that is not the file's rows with their answers beside them."""
        return None

    def page(self, answers: list[Answer], provenance: str) -> str:
        """The answers of `predict` in HTML."""
        raise SiteriskError("This model's answers make no page. End `-o` in .csv or .xlsx.")

    def doubt(self, answer: Answer) -> float:
        """How much an expert's label on it would teach: most where two answers are close."""
        second, first = sorted([0, 0, *answer.get("probabilities", {}).values()])[-2:]
        return float(1 - first + second)

    def required(self, operation: str) -> list[str]:
        return self.schema.names

    def operation_for(self, operation: str, columns: Iterable[Any]) -> str:
        """Another one, where records with only those columns can still be answered by it."""
        return operation

    def answer(
        self, operation: str, table: Table, options: Mapping[str, Any] | None = None
    ) -> list[Answer]:
        if operation not in self.operations:
            raise SiteriskError(
                f"A {self.bundle.settings.kind} model cannot {operation}. "
                f"It can: {', '.join(self.operations)}."
            )
        checked = validated(self.operations[operation], options or {}, "options")
        answers = getattr(self, operation)(table, checked)
        if not self.bundle.manifest.validated:
            for answer in answers:
                answer["unvalidated"] = True
        if self.outdated:
            for answer in answers:
                answer |= {"needs_review": True, "warnings": [self.outdated, *answer["warnings"]]}
        return answers

    def predict_columns(self, table: Table, options: Mapping[str, Any]) -> dict[str, list[Any]]:
        """`predict` for a file or a DataFrame. A kind may know a quicker way to it."""
        return flat_columns(self.answer("predict", table, options))

    def marked(self, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """Such a way must say as much as `answer` does."""
        if self.bundle.manifest.validated:
            return columns
        return columns | {"unvalidated": [True] * len(columns["prediction"])}

    def table(self, records: Sequence[Mapping[str, Any]], operation: str = "predict") -> Table:
        return Table.from_records(records, self.required(operation))

    def self_check(self) -> None:
        """Raises unless the bundle answers as it did when it was made."""
        checks = self.bundle.manifest.checks
        answers = self.answer("predict", self.table([check.record for check in checks]))
        for check, answer in zip(checks, answers, strict=True):
            stored = check.answer
            if self.outdated:  # its flags and its wording have changed, but not its numbers
                stored = {key: one for key, one in stored.items() if isinstance(one, float)}
            if not _agree(stored, answer, self.reload_tolerance):
                raise SiteriskError(
                    f"The bundle {self.bundle.folder} answers {answer} where it once answered "
                    f"{check.answer}. Train the model again."
                )


def _pairs(stored: Any, found: Any) -> Iterator[tuple[Any, Any]]:
    """Each stored value beside today's. A later release may answer with more."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            yield from _pairs(value, found.get(key) if isinstance(found, dict) else None)
    elif not isinstance(stored, list):
        yield stored, found


def _agree(stored: Answer, found: Answer, tolerance: float) -> bool:
    pairs = list(_pairs(stored, found))
    drifts = [
        abs(then - now) if isinstance(now, float) else math.inf
        for then, now in pairs
        if isinstance(then, float)
    ]
    # Numbers that drift within the tolerance may still cross a threshold.
    return all(drift <= tolerance for drift in drifts) and (
        any(drifts) or all(a == b for a, b in pairs)
    )


def predictor_type(kind: str) -> type[Predictor]:
    return resolve_name(kind_named(kind).predictor)


def predictor_for(bundle: Bundle) -> Predictor:
    return predictor_type(bundle.settings.kind)(bundle)


def open_predictor(folder: Path) -> Predictor:
    """Loads a bundle and checks its files and its answers."""
    predictor = predictor_for(Bundle.open(folder))
    predictor.self_check()
    return predictor
