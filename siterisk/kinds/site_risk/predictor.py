"""The site-risk kind's predictor. It answers for each site's windows, or for single notes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np

from siterisk.bundle import Bundle
from siterisk.errors import SiteriskError, nearest, quoted
from siterisk.kinds.site_risk import evidence, labels, levels
from siterisk.kinds.site_risk.grader.checks import faults_of
from siterisk.kinds.site_risk.grader.graded import GRADES
from siterisk.kinds.site_risk.notes import Notes
from siterisk.kinds.site_risk.outputs import as_columns, match_columns, weekly_report
from siterisk.kinds.site_risk.reader import Reader
from siterisk.kinds.site_risk.settings import SiteTraining, WindowOptions
from siterisk.kinds.site_risk.weeks import Weeks
from siterisk.kinds.site_risk.windows import DATE, SITE, TEXT, note_days, windows_of
from siterisk.labels.habits import Chances
from siterisk.predictor import Answer, Period, Predictor
from siterisk.runtime.arrays import Floats, last_class_losses, log_losses
from siterisk.schema import RecordField
from siterisk.settings import Section
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import Table

_EMPTY = f"{TEXT}: is empty"


class SiteRiskPredictor(Predictor):
    operations: ClassVar[dict[str, type[Section]]] = {
        "predict": WindowOptions,
        "explain": WindowOptions,
        "assess": Section,
        "match": Section,
    }
    grouped = frozenset({"predict", "explain"})
    content_is_identity = True
    column_options = (SITE, DATE, TEXT)
    libraries = ("tokenizers", "jieba", "faiss-cpu", "py3langid")
    reload_tolerance = 0.05  # another processor rounds a few eight-bit activations the other way

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        assert isinstance(bundle.settings.train, SiteTraining)
        self.settings = bundle.settings.train
        self.reader = Reader(bundle, self.settings.method == "paper")
        self.library, self.calibration = self.reader.library, self.reader.calibration

    def required(self, operation: str) -> list[str]:
        return self.schema.names if operation in self.grouped else [TEXT]

    def operation_for(self, operation: str, columns: Iterable[Any]) -> str:
        """Notes without a site or date make no weeks. A misspelt column is still an error."""
        names = set(map(str, columns))
        is_undated = bool(names) and not all(nearest(name, names, 0.75) for name in (SITE, DATE))
        return "assess" if operation == "predict" and is_undated else operation

    @property
    def watched(self) -> list[RecordField]:
        return [self.schema.field(TEXT)]  # a new site is no drift

    def predict(self, table: Table, options: WindowOptions) -> list[Answer]:
        return self._weeks(table, options, explained=False)

    def predict_columns(self, table: Table, options: Mapping[str, Any]) -> dict[str, list[Any]]:
        return as_columns(self.answer("predict", table, options))

    def explain(self, table: Table, options: WindowOptions) -> list[Answer]:
        return self._weeks(table, options, explained=True)

    def _weeks(self, table: Table, options: WindowOptions, explained: bool) -> list[Answer]:
        days = note_days(table, self.schema.field(DATE))
        sites = windows_of(table, days, self.settings.window_days, options.until)
        cells = [cell.strip() for cell in table.column(TEXT)]
        return Weeks(self.reader, cells, days).answers(sites, explained)

    def assess(self, table: Table, options: Section) -> list[Answer]:
        """Each note with the level that it would give a week alone. Rank 1 is the gravest."""
        notes = self.reader.read(cells := table.column(TEXT))
        graded, answers = notes.graded, []
        order = np.lexsort((-graded.probabilities[:, 2], -graded.weights))
        for row, rank in enumerate(order.argsort().tolist()):
            score = round(self.calibration.score(float(graded.weights[row])), 6)
            level = levels.level_of(score)
            action = levels.action_for(level, evidence.energies_to_check(graded, [row]))
            own = {"rank": rank + 1, "risk_score": score, "risk_level": level, "action": action}
            answers.append(own | _graded(notes, cells, row))
        return answers

    def match(self, table: Table, options: Section) -> list[Answer]:
        notes = self.reader.read(cells := table.column(TEXT))
        found = self.library.matches(notes.texts)
        return [
            _graded(notes, cells, row)
            | {"keywords": self.library.keywords_of([text])}
            | self.reader.described(found[row] if text else [])
            for row, text in enumerate(notes.texts)
        ]

    def subjects(self, table: Table, answers: list[Answer]) -> list[dict[str, str]]:
        days, texts = note_days(table, self.schema.field(DATE)), table.column(TEXT)
        rows = {
            (window.site, window.start.isoformat()): window.rows
            for windows in windows_of(table, days, self.settings.window_days, None)
            for window in windows
        }
        return [
            {
                SITE: site,
                DATE: start,
                TEXT: "\n".join(
                    tidy(texts[row]) for row in rows.get((site, start), [])[:count]
                ).strip(),
            }
            for site, start, count in map(itemgetter("site", "window_start", "note_count"), answers)
        ]

    def period(self, answer: Answer) -> Period:
        return Period(category_key(answer["site"]), answer["window_start"], answer["note_count"])

    def title(self, answer: Answer) -> str:
        return f"{answer['site']}, from {answer['window_start']}"

    def remarks(self, explanation: dict[str, Any]) -> list[str]:
        return [f"{one['share']:4.0%}  {one['text']}" for one in explanation["notes"]]

    def sheet(
        self, operation: str, table: Table, options: Mapping[str, Any]
    ) -> dict[str, list[Any]] | None:
        if operation == "match":
            return match_columns(table.column(TEXT), self.answer(operation, table, options))
        if operation != "predict":
            return None
        if not (columns := self.predict_columns(table, options)):
            raise SiteriskError(
                f"{table.source} has no note up to that day. Give a later `--until`."
            )
        return {name: cells for name, cells in columns.items() if name != "prediction"}

    def page(self, answers: list[Answer], provenance: str) -> str:
        return weekly_report(answers, provenance)

    def doubt(self, answer: Answer) -> float:
        """A missed hazard matters most where the score is low."""
        return float(1 - answer["risk_score"])

    def label_schema(self) -> dict[str, Any]:
        return labels.SCHEMA

    def label_form(self, answer: Answer) -> dict[str, Any]:
        choices = [{"words": one.capitalize(), "label": {"level": one}} for one in levels.LEVELS]
        return {"choices": choices, "numbers": []}

    def check_label(self, label: Any) -> dict[str, Any]:
        verdict = labels.read_label(label, self.calibration.grade_names)
        if "accident" in verdict and self.library.accidents.row_of(verdict["accident"]) is None:
            raise SiteriskError(
                f"No accident has the id {quoted(verdict['accident'])}. Take it from a match."
            )
        return verdict

    def label_columns(self) -> dict[str, str]:
        return {name: name for name in ("grade", "level", "accident", "relevant")}

    @staticmethod
    def question(label: Any) -> str:
        return (
            f"accident {label['accident'].casefold()}" if "accident" in label else next(iter(label))
        )

    @staticmethod
    def identifying(record: dict[str, str], label: Any) -> dict[str, str]:
        """A week stays the same week when a late note joins it."""
        return record | {TEXT: ""} if "level" in label else record

    def _judged(self, table: Table, verdicts: Sequence[Any]) -> list[tuple[Any, Floats, int]]:
        """Its own answer to what each verdict answers, the answers' chances, and the verdict's."""
        cells, calibration, found = table.column(TEXT), self.calibration, []
        asked = [cell for cell, verdict in zip(cells, verdicts, strict=True) if "grade" in verdict]
        graded = self.reader.read(asked).graded
        by_note = zip(
            graded.grades, calibration.as_company_grades(graded.probabilities), strict=True
        )
        for cell, verdict in zip(cells, verdicts, strict=True):
            if "grade" in verdict:
                grade, shares = next(by_note)
                own, chosen = {"grade": grade}, GRADES.index(verdict["grade"])
            elif "level" in verdict:
                notes = self.reader.read(labels.window_notes(cell))
                burden = self.reader.burden(notes, range(len(notes.texts)))
                own = {"level": levels.level_of(calibration.score(burden))}
                (shares,) = levels.level_probabilities(
                    np.array([burden]), np.array(calibration.cuts)
                )
                chosen = levels.LEVELS.index(verdict["level"])
            else:
                similarity = self.library.similarities([cell], [verdict["accident"]])
                own = verdict | {"relevant": bool(similarity[0] >= calibration.close_above)}
                losses = levels.match_losses(similarity, np.arange(2.0), calibration.close_above)
                shares, chosen = np.exp(-losses), int(verdict["relevant"])
            found.append((own, shares, chosen))
        return found

    def own_labels(self, table: Table, verdicts: Sequence[Any]) -> list[Any]:
        return [own for own, *_ in self._judged(table, verdicts)]

    def losses(self, table: Table, verdicts: Sequence[Any]) -> Floats:
        return self._each_loss(log_losses, table, verdicts)

    def gravest_losses(self, table: Table, verdicts: Sequence[Any]) -> Floats:
        return self._each_loss(last_class_losses, table, verdicts)

    def _each_loss(
        self, loss: Callable[..., Floats], table: Table, verdicts: Sequence[Any]
    ) -> Floats:
        judged = self._judged(table, verdicts)
        return np.array([loss(shares[None], np.array([at]))[0] for _, shares, at in judged])

    def chances(self, table: Table, verdicts: Sequence[Any]) -> list[Chances | None]:
        """Only of grades. Experts mark mostly the matches and levels that they dispute."""
        graded, gravity = self.reader.read(table.column(TEXT)).graded, np.arange(3.0)
        return [
            Chances(graded.probabilities[row], GRADES.index(verdict["grade"]), gravity)
            if "grade" in verdict and not (self.outdated or graded.is_unread[row])
            else None
            for row, verdict in enumerate(verdicts)
        ]

    def baseline_losses(self, verdicts: Sequence[Any]) -> Floats:
        shares = dict(zip(GRADES, self.calibration.grade_shares, strict=True))
        return -np.log(
            [shares.get(one.get("grade"), 0.25 if "level" in one else 0.5) for one in verdicts]
        )

    def misbehaviour(self) -> list[str]:
        return [f"{self.outdated}."] if self.outdated else faults_of(self.reader)


def _graded(notes: Notes, cells: list[str], row: int) -> Answer:
    graded = notes.graded
    warnings = evidence.doubts(notes, cells, [row], False) if notes.texts[row] else [_EMPTY]
    return {
        "prediction": graded.grades[row],
        "probabilities": dict(
            zip(GRADES, graded.probabilities[row].round(6).tolist(), strict=True)
        ),
        **graded.described(row),
        "needs_review": bool(warnings),
        "warnings": warnings,
    }
