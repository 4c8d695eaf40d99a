"""Fits what grades notes and sets levels, from whichever of the three verdicts there are."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
from safetensors.numpy import save

from siterisk.kinds.site_risk.grader.graded import GRADES, Graded
from siterisk.kinds.site_risk.grader.grading import BASE, OWN_WEIGHTS, BaseGrader, graded_from
from siterisk.kinds.site_risk.labels import window_notes
from siterisk.kinds.site_risk.levels import (
    LEVELS,
    Calibration,
    as_graded,
    burden_of,
    level_probabilities,
    match_losses,
)
from siterisk.kinds.site_risk.notes import CALIBRATION, Library, Notes, in_sentences, plain
from siterisk.kinds.site_risk.settings import SiteTraining
from siterisk.kinds.site_risk.windows import DATE, TEXT, note_days, windows_of
from siterisk.runtime.arrays import Floats, Indices, log_losses
from siterisk.tables.identity import side_keys
from siterisk.tables.table import Table
from siterisk.text.names import ENGLISH_ENCODER
from training.contract import Rows, Training, TrainingSetup
from training.kinds.site_risk import thresholds
from training.kinds.site_risk.grader.base_grader import write_base_grader
from training.kinds.site_risk.grader.own_grades import OwnGradesFit
from training.kinds.site_risk.grader.simulated_notes import sample_of_notes
from training.kinds.site_risk.search.library import write_library
from training.kinds.site_risk.search.pairs import MatchLabel, validates
from training.kinds.site_risk.weeks import WEEKS, compare_methods
from training.reporting.scores import lead_on_few
from training.search.validation import assign_folds


def fit_sites(rows: Rows, setup: TrainingSetup, settings: SiteTraining) -> Training:
    return _Fit(rows, setup, settings).run()


class _Fit:
    def __init__(self, rows: Rows, setup: TrainingSetup, settings: SiteTraining) -> None:
        self.rows, self.setup, self.settings = rows, setup, settings
        self.cells, self.losses = rows.table.columns[TEXT], np.zeros(len(rows))
        self.graded, self.levelled, self.matched = (
            np.flatnonzero([key in label for label in rows.labels])
            for key in ("grade", "level", "accident")
        )
        self.grades = np.array(
            [GRADES.index(rows.labels[row]["grade"]) for row in self.graded], np.intp
        )
        # The graded notes, then the file's other notes.
        own, others = rows.table.take(self.graded), setup.aside["notes"]
        columns = {name: own.columns[name] + cells for name, cells in others.columns.items()}
        self.notes = Table(columns, len(own) + len(others))
        self.picked = set(np.flatnonzero(rows.from_expert[self.graded]).tolist())

    def run(self) -> Training:
        setup, rows, texts = self.setup, self.rows, in_sentences(self.notes.columns[TEXT])
        # Later runs copy the library, so it must hold nothing of a note that may be erased.
        filed = [text for row, text in enumerate(texts) if row not in self.picked]
        write_base_grader(setup, self.settings)
        origin, account = write_library(setup, self.settings, filed, self._verdicts())
        self.library = Library(setup.bundle)
        weeks = [in_sentences(window_notes(self.cells[row])) for row in self.levelled]
        read = texts[: len(self.grades)] + [text for week in weeks for text in week]
        graded, red_share = self._grade(read)
        notes, ends = Notes(read, graded), len(self.grades) + np.cumsum([0, *map(len, weeks)])
        burdens = [burden_of(notes, range(*own)) for own in pairwise(ends)]

        sampled = sample_of_notes(english_only=origin.base == ENGLISH_ENCODER)
        found = self.library.matches([note.text for note in sampled if note.grade == "red"])
        nearest = np.array([max(one.similarity for one in own) for own in found])
        counts, sites = np.bincount(self.grades, minlength=len(GRADES)) + 0.5, self._windows()
        sizes = [len(window) for site in sites for window in site]
        calibration = Calibration(
            cuts=self._cuts(np.array(burdens)).tolist(),
            close_above=self._close(thresholds.close_from_examples(nearest)),
            busy_window=float(np.quantile(sizes or [4 * self.settings.window_days], 0.95)),
            grade_shares=(counts / counts.sum()).tolist(),
            grade_names=setup.data.facts["grade_names"],
            red_share=red_share,
        )
        (setup.bundle / CALIBRATION).write_text(calibration.model_dump_json(indent=1), "utf-8")
        comparison = compare_methods(sites, notes, self.grades, self.library, calibration)
        (setup.bundle / WEEKS).write_text(json.dumps(comparison))
        gains = -np.log(calibration.grade_shares)[self.grades] - self.losses[self.graded]
        return Training(
            record_schema=setup.data.record_schema,
            trained_on={
                "rows": len(setup.aside["accidents"]),
                "notes": len(texts),
                "graded_notes": len(self.grades),
            },
            expert_losses=self.losses[rows.from_expert].tolist(),
            lead_over_baseline=lead_on_few(gains, rows.from_expert[self.graded]),
            **account,
        )

    def _verdicts(self) -> list[MatchLabel]:
        accidents = self.setup.aside["accidents"].columns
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
                    MatchLabel(note, plain([reports[name]])[0], self.rows.labels[row]["relevant"])
                )
        return found

    def _grade(self, texts: list[str]) -> tuple[Graded, float]:
        """Saves the firm's own weights. The graded texts come first, and are graded out of fold."""
        setup, rows, settings, count = self.setup, self.rows, self.settings, len(self.grades)
        base, examples = BaseGrader(setup.bundle / BASE), setup.aside["examples"]
        reading = base.read(texts + plain(examples.columns[TEXT]))
        fitter = OwnGradesFit(reading, len(base.vocabulary.hashes))
        places = np.append(np.arange(count), len(texts) + np.arange(len(examples)))
        grades = np.append(self.grades, [*map(GRADES.index, examples.columns["grade"])])
        from_expert = np.pad(rows.from_expert[self.graded], (0, len(examples)))
        weights = np.where(from_expert, settings.label_weight, 1.0)
        picked = from_expert | (places >= count)
        own = fitter.fit(places, grades, weights, picked)
        (setup.bundle / OWN_WEIGHTS).write_bytes(save(fitter.arrays(own)))
        shifts = fitter.shifts(own, np.arange(len(reading.terms)))
        sides = side_keys(setup.data.record_schema, rows.table, rows.identities)[self.graded]
        folds = assign_folds(sides, self.grades, settings.folds, settings.seed)
        red_shares = np.zeros((count, 1))
        for fold in np.unique(folds):
            inside, seen = np.flatnonzero(folds == fold), ~np.pad(folds == fold, (0, len(examples)))
            unseen = fitter.fit(places[seen], grades[seen], weights[seen], picked[seen])
            shifts[inside], red_shares[inside] = fitter.shifts(unseen, inside), unseen.red_share
        graded = graded_from(reading, shifts)
        chances = as_graded(graded.probabilities[:count], red_shares)
        self.losses[self.graded] = log_losses(chances, self.grades)
        return graded, own.red_share

    def _windows(self) -> list[list[list[int]]]:
        """Each site's, from the file. Notes that experts picked out make no whole ones."""
        kept = [row for row in range(len(self.notes)) if row not in self.picked]
        table = self.notes.take(kept)
        days = note_days(table, self.setup.data.record_schema.field(DATE))
        sites = windows_of(table, days, self.settings.window_days, None)
        return [[[kept[row] for row in one.rows] for one in site if one.rows] for site in sites]

    def _cuts(self, burdens: Floats) -> Floats:
        levels = np.array(
            [LEVELS.index(self.rows.labels[row]["level"]) for row in self.levelled], np.intp
        )

        def losses(seen: Indices, unseen: Indices) -> Floats:
            cuts = thresholds.cuts_from_levels(burdens[seen], levels[seen])
            return log_losses(level_probabilities(burdens[unseen], cuts), levels[unseen])

        self.losses[self.levelled] = thresholds.out_of_fold(len(levels), losses)
        return thresholds.cuts_from_levels(burdens, levels)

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
