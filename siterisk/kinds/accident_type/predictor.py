"""The accident-type kind's predictor, with leave-one-word-out saliency."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from safetensors.numpy import load_file

from siterisk.bundle import Bundle
from siterisk.classes.answers import ClassAnswers
from siterisk.classes.predictor import ClassPredictor
from siterisk.kinds.accident_type.familiarity import FAMILIARITY, Familiarity
from siterisk.kinds.accident_type.members import RECIPE, Recipe, open_scorer, score_records
from siterisk.kinds.accident_type.settings import ExplainOptions
from siterisk.predictor import Answer
from siterisk.runtime.arrays import Floats, softmax
from siterisk.settings import Section
from siterisk.tables.table import Table
from siterisk.text.words import word_spans

MOST_EXPLAINED_WORDS = 2_000


class AccidentTypePredictor(ClassPredictor):
    operations: ClassVar[dict[str, type[Section]]] = {"predict": Section, "explain": ExplainOptions}
    column_options = ("text",)
    class_noun = "type"
    content_is_identity = True
    libraries = ("tokenizers", "jieba")
    # Another processor rounds a few of the eight-bit activations the other way.
    reload_tolerance = 0.03

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self.recipe = Recipe.model_validate_json((bundle.folder / RECIPE).read_bytes())
        self.reading = self.recipe.reading
        self._familiarity = Familiarity.of(load_file(bundle.folder / FAMILIARITY))
        self._members = [
            (member.weight, open_scorer(bundle.folder, member.contender))
            for member in self.recipe.members
        ]

    def calibrated(self, narratives: Sequence[str], headings: Sequence[str]) -> Floats:
        logits = np.zeros((len(narratives), 1)) + self.recipe.bias
        if records := self.reading.passages(narratives, headings):
            for weight, scorer in self._members:
                logits += weight * score_records(scorer, records)
        # With nothing to read, only the class shares are known.
        logits[[not text for text in narratives]] = np.log(self.outcomes.shares)
        return softmax(logits)

    def probabilities(self, table: Table) -> Floats:
        return self.calibrated(self.reading.narratives(table), self.reading.headings(table))

    def warnings(self, table: Table) -> dict[int, list[str]]:
        narratives, column = self.reading.narratives(table), self.reading.text
        warnings = {}
        for row, (text, cell) in enumerate(zip(narratives, table.column(column), strict=True)):
            if self.reading.outcome_cues and cell.strip() and not text:
                warnings[row] = [f"{column}: nothing is left once the outcome is cut out"]
            elif doubt := self._familiarity.doubt(text):
                warnings[row] = [f"{column}: {doubt}"]
            elif self.reading.tells_no_accident(text):
                warnings[row] = [f"{column}: does not say what went wrong"]
        return warnings

    def predict(self, table: Table, options: Section) -> list[Answer]:
        scale, warnings = self.outcomes.scale(None), self.warnings(table)
        answers = ClassAnswers(self.outcomes, scale, self.probabilities(table), warnings).answers()
        if self.reading.outcome_cues:
            for answer, text in zip(answers, self.reading.narratives(table), strict=True):
                answer["text_used"] = text
        return answers

    def explain(self, table: Table, options: ExplainOptions) -> list[Answer]:
        cells = table.column(self.reading.text)
        spans = [word_spans(cell) for cell in cells]
        for row, words in enumerate(spans):
            if len(words) > MOST_EXPLAINED_WORDS:
                problem = f"has over {MOST_EXPLAINED_WORDS:,} words. Explain it in parts"
                raise table.fault(row, self.reading.text, problem)
        wanted = None if options.type is None else self.check_label(options.type)
        answers, headings = self.predict(table, options), self.reading.headings(table)
        for answer, cell, words, heading in zip(answers, cells, spans, headings, strict=True):
            name = wanted or answer["prediction"]
            importance = self._importance(cell, words, heading, self.outcomes.levels.index(name))
            answer["explanation"] = {
                "field": self.reading.text,
                "type": name,
                "words": [
                    {"word": cell[start:end], "start": start, "end": end, "importance": value}
                    for (start, end), value in zip(words, importance, strict=True)
                ],
            }
        return answers

    def _importance(
        self, cell: str, words: list[tuple[int, int]], heading: str, level: int
    ) -> list[float]:
        """One less the ratio of the probability without the word to that with it."""
        texts = [cell, *(cell[:start] + cell[end:] for start, end in words)]
        narratives = [self.reading.narrative(text) for text in texts]
        calibrated = self.calibrated(narratives, [heading] * len(texts))
        whole, *without = self.outcomes.adjusted(calibrated)[:, level]
        return (1 - np.array(without) / whole).round(6).tolist()
