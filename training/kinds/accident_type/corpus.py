"""The training rows as passages, followed by those of any extra files."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from siterisk.kinds.accident_type.familiarity import Familiarity, informative_words
from siterisk.kinds.accident_type.reading import Passages, Reading
from siterisk.runtime.arrays import Floats, Indices
from siterisk.tables.identity import digest
from siterisk.tables.table import Table
from siterisk.text.vocabulary import word_hashes
from siterisk.text.words import length

_PASSAGE_WORDS = (60, 250)
_FAMILIAR_SHARE = 0.99


@dataclass(frozen=True)
class Corpus:
    narratives: list[str]
    records: list[Passages]
    truth: Indices
    weights: Floats
    classes: int
    own: int  # how many rows are the data set's and the experts'

    @classmethod
    def of(
        cls, reading: Reading, tables: list[Table], truth: Indices, weights: Floats, classes: int
    ) -> "Corpus":
        narratives = [text for table in tables for text in reading.narratives(table)]
        headings = [heading for table in tables for heading in reading.headings(table)]
        # A third go without their structured columns, so that one model reads both forms.
        headings = [
            heading if digest(text) % 3 else ""
            for text, heading in zip(narratives, headings, strict=True)
        ]
        weights = np.append(weights, np.ones(len(truth) - len(weights)))
        records = reading.passages(narratives, headings)
        return cls(narratives, records, truth, weights, classes, len(tables[0]))

    def readable(self, rows: Indices) -> Indices:
        return rows[[bool(self.narratives[row]) for row in rows]]

    @property
    def everyone(self) -> Indices:
        return self.readable(np.arange(len(self.truth)))

    def balanced(self, strength: float) -> Floats:
        """The rows' weights, raised for rare types. At strength 1 every type weighs the same."""
        counts = np.bincount(self.truth[: self.own], minlength=self.classes) + 1.0
        lift = counts[self.truth] ** -strength
        return self.weights * lift / lift[: self.own].mean()


def passage_words(narratives: list[str]) -> int:
    """About the longest that the model will have practised on."""
    return int(np.clip(np.quantile(list(map(length, narratives)), 0.99), *_PASSAGE_WORDS))


def familiarity_arrays(narratives: list[str]) -> dict[str, Floats]:
    """The limit comes from each narrative's surprise to a vocabulary of the others."""
    texts = [words for text in dict.fromkeys(narratives) if (words := informative_words(text))]
    counts = Counter(code for words in texts for code in set(word_hashes(words)))
    hashes, seen = np.array(sorted(counts.items()) or [(0, 1)]).T
    unknown = float(np.log(len(texts) + 1))
    arrays = {
        "hashes": hashes.copy(),
        "idf": unknown - np.log(seen),
        "limits": np.array([unknown, 0]),
    }
    others = Familiarity.of(arrays)
    surprises = [others.surprise(words) for words in texts[:: len(texts) // 5_000 + 1]] or [0]
    limit = float(np.quantile(surprises, _FAMILIAR_SHARE))
    return arrays | {"idf": unknown - np.log(seen + 1), "limits": np.array([unknown, limit])}
