"""The site-risk kind's predictor. It answers for each site's windows, or for single notes."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np
from safetensors.numpy import load_file

from siterisk.arrays import Floats, last_class_losses, log_losses
from siterisk.bundle import Bundle
from siterisk.errors import SiteriskError, quoted
from siterisk.habits import Chances
from siterisk.predictor import Answer, Predictor
from siterisk.schema import Field
from siterisk.settings import Section
from siterisk.site_risk import evidence, labels, levels
from siterisk.site_risk.accidents import Match
from siterisk.site_risk.columns import as_columns
from siterisk.site_risk.grading import GRADER, GRADES, Grader
from siterisk.site_risk.notes import CALIBRATION, Library, Notes, plain
from siterisk.site_risk.rules import NOTE
from siterisk.site_risk.settings import SiteTraining, WindowOptions
from siterisk.site_risk.windows import DATE, SITE, TEXT, Window, note_days, windows_of
from siterisk.tables.cells import tidy
from siterisk.tables.table import Table
from siterisk.text.words import is_latin

_PRAISE, _TRIVIAL = "Good edge protection.", "Coffee cups left in the canteen."
_GRAVE = "Worker at an unprotected roof edge with no harness, risk of a fatal fall."
_KEYWORD_NOTES = 5  # the heaviest, or trivial hazards would supply all the keywords
_UNREAD = "is in a script that this model cannot read"


class SiteRiskPredictor(Predictor):
    operations: ClassVar[dict[str, type[Section]]] = {
        "predict": WindowOptions,
        "explain": WindowOptions,
        "match": Section,
    }
    grouped = frozenset({"predict", "explain"})
    content_is_identity = True
    libraries = ("tokenizers", "jieba", "faiss-cpu")
    reload_tolerance = 0.05  # another processor rounds a few eight-bit activations the other way

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        assert isinstance(bundle.settings.train, SiteTraining)
        self.settings, self.library = bundle.settings.train, Library(bundle.folder)
        stored = (bundle.folder / CALIBRATION).read_bytes()
        self.calibration = levels.Calibration.model_validate_json(stored)
        self._grader = Grader(load_file(bundle.folder / GRADER), self.library.rules)

    def required(self, operation: str) -> list[str]:
        return [TEXT] if operation == "match" else self.schema.names

    @property
    def watched(self) -> list[Field]:
        return [self.schema.field(TEXT)]  # a new site is no drift

    def read(self, cells: Sequence[str]) -> Notes:
        texts = plain(cells)
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        rows, distinct = [row_of[text] for text in texts], list(row_of)
        # The encoder computes without Python's lock, so the rules run meanwhile.
        with ThreadPoolExecutor(1) as aside:
            embedding = aside.submit(self.library.encoder.embed, distinct)
            wording, vectors = self._grader.wording(distinct), embedding.result()
        return Notes(texts, vectors[rows], self._grader.grade(distinct, wording, vectors)[rows])

    def predict(self, table: Table, options: WindowOptions) -> list[Answer]:
        return [answer for answer, _ in self._answers(table, options)]

    def predict_columns(self, table: Table, options: Mapping[str, Any]) -> dict[str, list[Any]]:
        return as_columns(self.answer("predict", table, options))

    def explain(self, table: Table, options: WindowOptions) -> list[Answer]:
        return [
            answer | {"explanation": {"notes": notes}}
            for answer, notes in self._answers(table, options)
        ]

    def match(self, table: Table, options: Section) -> list[Answer]:
        notes, answers = self.read(table.column(TEXT)), []
        found = self.library.accidents.search(notes.texts, notes.vectors)
        for text, shares, matches in zip(
            notes.texts, notes.graded.probabilities, found, strict=True
        ):
            warnings = [] if text else [f"{TEXT}: is empty"]
            warnings += [f"{TEXT}: {_UNREAD}"] * self._cannot_read(text)
            answers.append(
                {
                    "prediction": _grade(shares),
                    "probabilities": dict(zip(GRADES, shares.round(6).tolist(), strict=True)),
                    "needs_review": bool(warnings) or bool(0.2 < shares[0] < 0.8),
                    "warnings": warnings,
                    "keywords": self.library.keywords_of([text]),
                    **self._described(matches if text else []),
                }
            )
        return answers

    def _cannot_read(self, text: str) -> bool:
        return self.calibration.reads_only_latin and not text.isascii() and not is_latin([text])

    def _described(self, matches: list[Match]) -> dict[str, Any]:
        by_paper = self.settings.method == "paper"
        close_above = levels.PAPER_CLOSE if by_paper else self.calibration.close_above
        return self.library.accidents.described(matches, close_above)

    def _answers(self, table: Table, options: WindowOptions) -> list[tuple[Answer, list[Answer]]]:
        """Each window's answer, and all of its notes with their shares of the burden."""
        days = note_days(table, self.schema.field(DATE))
        sites = windows_of(table, days, self.settings.window_days, options.until)
        cells = [cell.strip() for cell in table.column(TEXT)]
        notes, answers = self.read(cells), []
        weights, shares = notes.graded.weights, notes.graded.probabilities
        for windows in sites:
            earlier: list[int] = []
            for window in windows:
                hazards = evidence.hazards_by_weight(notes, window.rows)
                burden = float(weights[hazards].sum())
                listed = [
                    {
                        "date": days[row].isoformat(),
                        "text": cells[row],
                        "grade": _grade(shares[row]),
                        "share": round(float(weights[row]) / (burden or 1), 4),
                    }
                    for row in hazards + [row for row in window.rows if not weights[row]]
                ]
                earlier = [row for row in earlier if _within_reach(days[row], window.start)]
                answer = self._verdict(window, notes, hazards, burden) | {
                    "driving_notes": listed[: min(len(hazards), evidence.DRIVING_NOTES)],
                    "recurring": evidence.recurring(notes, days, cells, hazards, earlier),
                }
                answers.append((answer, listed))
                earlier += hazards[::-1]
        return answers

    def _verdict(self, window: Window, notes: Notes, hazards: list[int], burden: float) -> Answer:
        texts = [notes.texts[row] for row in window.rows]
        if self.settings.method == "paper" and texts:
            matches = self.library.paper_matches([texts])[0]
            score = self.calibration.paper_score(max(one.similarity for one in matches), len(texts))
        else:
            driving = hazards[: evidence.DRIVING_NOTES]
            own = [notes.texts[row] for row in driving]
            by_note = self.library.accidents.search(own, notes.vectors[driving])
            matches = evidence.merged_matches(by_note, notes.graded.weights[driving].tolist())
            score = self.calibration.score(burden)
        level = levels.level_of(round(score, 6)) if texts else levels.UNINSPECTED
        warnings = self._warnings(window, notes)
        return {
            "site": window.site,
            "window_start": window.start.isoformat(),
            "window_end": window.end.isoformat(),
            "risk_score": round(score, 6) if texts else None,
            "risk_level": level,
            "prediction": level,
            "action": levels.ACTIONS.get(level, levels.INSPECT),
            "partial": window.partial,
            "note_count": len(texts),
            "hazard_count": len(hazards),
            "needs_review": bool(warnings),
            "warnings": warnings,
            "keywords": self.library.keywords_of(
                [notes.texts[row] for row in hazards[:_KEYWORD_NOTES]] or texts
            ),
            **self._described(matches),
        }

    def _warnings(self, window: Window, notes: Notes) -> list[str]:
        """Where the score may be too low."""
        if not any(notes.texts[row] for row in window.rows):
            return ["no note has any text"] if window.rows else []
        warnings = []
        for row, shares in zip(window.rows, notes.graded[window.rows].probabilities, strict=True):
            text = notes.texts[row]
            if self._cannot_read(text):
                warnings.append(f"a note {_UNREAD}")
            elif 0.35 < shares[0] < 0.7 and self.library.rules.risk_level(NOTE, text) == "high":
                warnings.append(f"{quoted(text)} could be praise or a grave hazard")
        return list(dict.fromkeys(warnings))[:5]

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

    def doubt(self, answer: Answer) -> float:
        """A missed hazard matters most where the score is low."""
        return float(1 - answer["risk_score"])

    def label_schema(self) -> dict[str, Any]:
        return labels.SCHEMA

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

    def _judged(self, table: Table, verdicts: Sequence[Any]) -> list[tuple[Any, Floats, int]]:
        """Its own answer to what each verdict answers, the answers' chances, and the verdict's."""
        cells, calibration, found = table.column(TEXT), self.calibration, []
        graded = [cell for cell, verdict in zip(cells, verdicts, strict=True) if "grade" in verdict]
        by_note = iter(self.read(graded).graded.probabilities)
        for cell, verdict in zip(cells, verdicts, strict=True):
            if "grade" in verdict:
                shares, chosen = next(by_note), GRADES.index(verdict["grade"])
                own = {"grade": _grade(shares)}
            elif "level" in verdict:
                burden = self.read(labels.window_notes(cell)).graded.weights.sum(keepdims=True)
                own = {"level": levels.level_of(calibration.score(burden[0]))}
                shares = levels.level_probabilities(burden, np.array(calibration.cuts))[0]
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
        parts = zip(table.column(TEXT), self._judged(table, verdicts), strict=True)
        return [
            Chances(shares, chosen, np.arange(len(GRADES), dtype=float))
            if "grade" in own and not self._cannot_read(text)
            else None
            for text, (own, shares, chosen) in parts
        ]

    def baseline_losses(self, verdicts: Sequence[Any]) -> Floats:
        shares = dict(zip(GRADES, self.calibration.grade_shares, strict=True))
        return -np.log(
            [shares.get(one.get("grade"), 0.25 if "level" in one else 0.5) for one in verdicts]
        )

    def misbehaviour(self) -> list[str]:
        praise, trivial, grave = self.read([_PRAISE, _TRIVIAL, _GRAVE]).graded.weights
        faults = [f"It takes {_PRAISE!r} for a hazard."] * bool(praise > 0)
        return faults + [f"It weighs {_GRAVE!r} too lightly."] * bool(grave <= 10 * trivial)


def _grade(shares: Floats) -> str:
    return GRADES[0] if shares[0] >= 0.5 else GRADES[1 + int(shares[2] > shares[1])]


def _within_reach(day: date, start: date) -> bool:
    return (start - day).days <= evidence.LOOK_BACK_DAYS
