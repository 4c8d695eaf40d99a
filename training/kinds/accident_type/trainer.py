"""The accident-type kind's trainer. Reading a table needs no torch."""

import shutil

import numpy as np
from safetensors.numpy import save

from siterisk.classes.predictor import OUTCOMES
from siterisk.kinds.accident_type.familiarity import FAMILIARITY
from siterisk.kinds.accident_type.members import LINEAR, RECIPE, Recipe
from siterisk.kinds.accident_type.precursors import OutcomeCutter, shipped_cues
from siterisk.kinds.accident_type.predictor import AccidentTypePredictor
from siterisk.kinds.accident_type.reading import Reading
from siterisk.predictor import Predictor
from siterisk.runtime.arrays import Mask
from siterisk.tables.identity import digest, side_keys
from siterisk.tables.table import Table
from training.classes.trainer import ClassTrainer, class_numbers
from training.contract import (
    Attached,
    DataSet,
    Evaluation,
    ParsedData,
    Rows,
    Training,
    TrainingSetup,
)
from training.kinds.accident_type.corpus import Corpus, familiarity_arrays, passage_words
from training.kinds.accident_type.narratives import TYPE, parse_narratives, reading_of

_TELLING_SHARE = 0.97
_LABELS = "labels.npy"  # a hash of each expert's row with its label


class AccidentTypeTrainer(ClassTrainer):
    def parse(self, table: Table, attached: Attached) -> ParsedData:
        found = parse_narratives(table, attached.get("extra", []), self.settings.data)
        self.outcomes(found.data, [])  # a faulty setting stops us before the search
        return found

    def train(self, rows: Rows, setup: TrainingSetup) -> Training:
        parent = setup.inherited(RECIPE, Recipe)
        reading = parent.reading if parent else self._reading(rows, setup)
        corpus = self._corpus(reading, rows, setup)
        pairs = zip(rows.identities, rows.labels, strict=True)
        marks = np.array([digest(f"{row} {label}") for row, label in pairs], np.uint64)
        np.save(setup.bundle / _LABELS, marks[rows.from_expert])
        (setup.bundle / FAMILIARITY).write_bytes(save(familiarity_arrays(corpus.narratives)))

        learned = np.load(setup.parent.folder / _LABELS) if setup.parent else marks[:0]
        has_network = parent and any(member.contender not in LINEAR for member in parent.members)
        # A network cannot unlearn a withdrawn label, so then it starts from its base again.
        if parent and has_network and np.isin(learned, marks[rows.from_expert]).all():
            recipe = parent
            training = self._continued(
                parent, corpus, rows, rows.from_expert & ~np.isin(marks, learned), setup
            )
        else:
            recipe, training = self._afresh(reading, parent, corpus, rows, setup)
        (setup.bundle / RECIPE).write_text(recipe.model_dump_json(indent=1), "utf-8")
        training.trained_on["task"] = (
            "suggests a type from what came before the outcome"
            if reading.outcome_cues
            else "codes accidents that have happened, and predicts none"
        )
        if setup.aside:
            training.trained_on["extra_rows"] = len(setup.aside["extra"])
        return training

    def _reading(self, rows: Rows, setup: TrainingSetup) -> Reading:
        reading = reading_of(setup.data.record_schema, self.settings.data)
        narratives, cues = reading.narratives(rows.table), shipped_cues()
        reading.passage_words = passage_words(narratives)
        # The cues may not know this language, or these kinds of event.
        if np.mean(list(map(OutcomeCutter(cues).tells_outcome, narratives))) >= _TELLING_SHARE:
            reading.expected_cues = cues
        return reading

    def _corpus(self, reading: Reading, rows: Rows, setup: TrainingSetup) -> Corpus:
        tables = [rows.table, *setup.aside.values()]
        labels = rows.labels + [label for table in tables[1:] for label in table.columns[TYPE]]
        truth, classes = class_numbers(setup.data, labels), len(setup.data.facts["levels"])
        return Corpus.of(reading, tables, truth, self.weights(rows), classes)

    def _afresh(
        self,
        reading: Reading,
        parent: Recipe | None,
        corpus: Corpus,
        rows: Rows,
        setup: TrainingSetup,
    ) -> tuple[Recipe, Training]:
        from training.kinds.accident_type.selection import Selection

        schema = setup.data.record_schema
        sides, inherited = (
            side_keys(schema, rows.table, rows.identities),
            parent.members if parent else [],
        )
        selection = Selection(corpus, sides, self.settings.train, setup, inherited)
        members, bias, result = selection.run()
        training = self.finish(setup, rows, schema, result)
        lead = training.lead_over_baseline
        return Recipe(
            reading=reading, members=members, bias=bias, lead_over_baseline=lead
        ), training

    def _continued(
        self, parent: Recipe, corpus: Corpus, rows: Rows, new: Mask, setup: TrainingSetup
    ) -> Training:
        """The champion has seen every other row, so its calibration and threshold stand."""
        from training.kinds.accident_type.retraining import teach

        assert setup.parent
        shutil.copyfile(setup.parent.folder / OUTCOMES, setup.bundle / OUTCOMES)
        teach(parent, corpus, np.flatnonzero(new), self.settings.train, setup)
        return Training(
            record_schema=setup.data.record_schema,
            trained_on=self.shares(setup.data, rows.labels),
            lead_over_baseline=parent.lead_over_baseline,
            notes=[f"It went on from the champion, with {new.sum():,} new labels."],
        )

    def evaluate(self, predictor: Predictor, holdout: Rows, data: DataSet) -> Evaluation:
        from training.kinds.accident_type.evaluation import evaluate

        assert isinstance(predictor, AccidentTypePredictor)
        return evaluate(predictor, holdout, data, self.settings.train.error_rate)
