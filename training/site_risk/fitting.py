"""Fits what grades notes and sets levels, from whichever of the three verdicts there are."""

import json
from typing import Any

import numpy as np
from safetensors.numpy import save

from siterisk.arrays import Floats, Indices, log_losses
from siterisk.identity import side_keys
from siterisk.site_risk.grading import GRADER, GRADES, Graded
from siterisk.site_risk.labels import window_notes
from siterisk.site_risk.levels import LEVELS, Calibration, level_probabilities, match_losses
from siterisk.site_risk.notes import CALIBRATION, Library, plain
from siterisk.site_risk.settings import SiteTraining
from siterisk.site_risk.windows import DATE, TEXT, note_days, windows_of
from siterisk.tables.table import Table
from siterisk.text.words import is_latin
from training.contract import Job, Rows, Training
from training.scores import lead_on_few
from training.site_risk import thresholds
from training.site_risk.graders import GraderFit
from training.site_risk.library import ENGLISH_ENCODER, write_library
from training.site_risk.pairs import Verdict, validates
from training.site_risk.weeks import WEEKS, compare_methods
from training.validation import assign_folds


def fit_sites(rows: Rows, job: Job, settings: SiteTraining) -> Training:
    return _Fit(rows, job, settings).run()


class _Fit:
    def __init__(self, rows: Rows, job: Job, settings: SiteTraining) -> None:
        self.rows, self.job, self.settings = rows, job, settings
        self.cells, self.losses = rows.table.columns[TEXT], np.zeros(len(rows))
        self.graded, self.levelled, self.matched = (
            np.flatnonzero([key in label for label in rows.labels])
            for key in ("grade", "level", "accident")
        )
        self.grades = np.array(
            [GRADES.index(rows.labels[row]["grade"]) for row in self.graded], np.intp
        )
        # The graded notes, then the file's other notes.
        own, others = rows.table.take(self.graded), job.aside["notes"]
        columns = {name: own.columns[name] + cells for name, cells in others.columns.items()}
        self.notes = Table(columns, len(own) + len(others))
        self.picked = set(np.flatnonzero(rows.from_expert[self.graded]).tolist())

    def run(self) -> Training:
        job, rows, texts = self.job, self.rows, plain(self.notes.columns[TEXT])
        # Later runs copy the library, so it must hold nothing of a note that may be erased.
        filed = [text for row, text in enumerate(texts) if row not in self.picked]
        origin, account = write_library(job, self.settings, filed, self._verdicts())
        self.library = Library(job.bundle)
        examples = plain(job.aside["examples"].columns[TEXT])
        example_grades = np.array(
            [GRADES.index(one) for one in job.aside["examples"].columns["grade"]]
        )
        weeks = [plain(window_notes(self.cells[row])) for row in self.levelled]
        everything = examples + texts + [text for week in weeks for text in week]
        vectors = self.library.encoder.embed(everything)
        graded = self._grade(
            GraderFit(
                self.library.rules,
                everything,
                vectors,
                example_grades,
                int((self.grades == 2).sum()),
            ),
            len(examples),
            len(everything),
        )
        week_weights = np.split(graded.weights[len(texts) :], np.cumsum(list(map(len, weeks))))[:-1]

        cuts, busy_window = self._history(graded)
        grave = [
            row
            for row, text in enumerate(examples)
            if example_grades[row] == 2 and (origin.base != ENGLISH_ENCODER or is_latin([text]))
        ]
        nearest = self.library.accidents.search([examples[row] for row in grave], vectors[grave])
        close = thresholds.close_from_examples(
            np.array([max(one.similarity for one in own) for own in nearest] or [0.5])
        )
        counts = np.bincount(self.grades, minlength=len(GRADES)) + 0.5
        calibration = Calibration(
            cuts=self._cuts(cuts, np.array([one.sum() for one in week_weights])).tolist(),
            close_above=self._close(close),
            busy_window=busy_window,
            grade_shares=(counts / counts.sum()).tolist(),
            grade_names=job.data.facts["grade_names"],
            reads_only_latin=origin.base == ENGLISH_ENCODER,
        )
        (job.bundle / CALIBRATION).write_text(calibration.model_dump_json(indent=1), "utf-8")
        comparison = compare_methods(
            self.windows, texts, graded, self.grades, self.library, calibration
        )
        (job.bundle / WEEKS).write_text(json.dumps(comparison))
        gains = -np.log(calibration.grade_shares)[self.grades] - self.losses[self.graded]
        return Training(
            record_schema=job.data.record_schema,
            trained_on={
                "rows": len(job.aside["accidents"]),
                "notes": len(texts),
                "graded_notes": len(self.grades),
            },
            expert_losses=self.losses[rows.from_expert].tolist(),
            lead_over_baseline=lead_on_few(gains, rows.from_expert[self.graded]),
            **account,
        )

    def _verdicts(self) -> list[Verdict]:
        accidents = self.job.aside["accidents"].columns
        reports = (
            dict(zip(plain(accidents["id"]), accidents["text"], strict=True))
            if len(self.matched)
            else {}
        )
        found = []
        for row in self.matched:
            note, name = plain([self.cells[row], self.rows.labels[row]["accident"]])
            if name in reports:
                found.append(
                    Verdict(note, plain([reports[name]])[0], self.rows.labels[row]["relevant"])
                )
        return found

    def _grade(self, grader: GraderFit, start: int, end: int) -> Graded:
        """Saves the grader. Gives the notes' grades, out of fold where they are known."""
        rows, settings = self.rows, self.settings
        known = start + np.arange(len(self.grades))
        weights = np.where(rows.from_expert[self.graded], settings.label_weight, 1.0)
        fitted = grader.fit(known, self.grades, weights)
        (self.job.bundle / GRADER).write_bytes(save(grader.arrays(fitted)))
        graded = grader.graded(fitted, np.arange(start, end))
        sides = side_keys(self.job.data.record_schema, rows.table, rows.identities)[self.graded]
        folds = assign_folds(sides, self.grades, settings.folds, settings.seed)
        for fold in np.unique(folds):
            inside = folds == fold
            unseen = grader.graded(
                grader.fit(known[~inside], self.grades[~inside], weights[~inside]), known[inside]
            )
            graded.logits[known[inside] - start], graded.weights[known[inside] - start] = (
                unseen.logits,
                unseen.weights,
            )
        self.losses[self.graded] = log_losses(graded.probabilities[: len(known)], self.grades)
        return graded

    def _history(self, graded: Graded) -> tuple[Floats, float]:
        """From the file's windows. Notes that experts picked out make no whole ones."""
        kept = [row for row in range(len(self.notes)) if row not in self.picked]
        table = self.notes.take(kept)
        days = note_days(table, self.job.data.record_schema.field(DATE))
        sites = windows_of(table, days, self.settings.window_days, None)
        self.windows = [
            [[kept[row] for row in one.rows] for one in site if one.rows] for site in sites
        ]
        inspected = [window for site in self.windows for window in site]
        burdens = np.array([graded.weights[window].sum() for window in inspected])
        busy = (
            np.quantile(list(map(len, inspected)), 0.95)
            if inspected
            else 4 * self.settings.window_days
        )
        return thresholds.cuts_from_history(burdens), float(busy)

    def _cuts(self, start: Floats, burdens: Floats) -> Floats:
        levels = np.array(
            [LEVELS.index(self.rows.labels[row]["level"]) for row in self.levelled], np.intp
        )

        def losses(seen: Indices, unseen: Indices) -> Floats:
            cuts = thresholds.cuts_from_levels(start, burdens[seen], levels[seen])
            return log_losses(level_probabilities(burdens[unseen], cuts), levels[unseen])

        self.losses[self.levelled] = thresholds.out_of_fold(len(levels), losses)
        return thresholds.cuts_from_levels(start, burdens, levels)

    def _close(self, start: float) -> float:
        if not len(self.matched):
            return start
        labels: list[Any] = [self.rows.labels[row] for row in self.matched]
        texts = plain([self.cells[row] for row in self.matched])
        similarities = self.library.similarities(texts, [one["accident"] for one in labels])
        relevant = np.array([float(one["relevant"]) for one in labels])

        def losses(seen: Indices, unseen: Indices) -> Floats:
            close = thresholds.close_from_verdicts(start, similarities[seen], relevant[seen])
            return match_losses(similarities[unseen], relevant[unseen], close)

        found, unseen = (
            thresholds.out_of_fold(len(labels), losses),
            np.array(list(map(validates, texts))),
        )
        # The encoder learned the other verdicts, so the mean of those that it did not stands in.
        self.losses[self.matched] = np.where(
            unseen, found, found[unseen].mean() if unseen.any() else np.log(2)
        )
        return thresholds.close_from_verdicts(start, similarities, relevant)
