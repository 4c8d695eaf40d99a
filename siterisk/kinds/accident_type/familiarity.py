"""Tells whether a text is like those that a model learned from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from siterisk.runtime.arrays import Floats
from siterisk.text.vocabulary import Vocabulary, word_hashes
from siterisk.text.words import terms

FAMILIARITY = "familiarity.safetensors"


@dataclass(frozen=True)
class Familiarity:
    """Off-topic text shares only its small words with narratives, and the others are rare there."""

    words: Vocabulary
    unknown_idf: float
    most_surprise: float

    @classmethod
    def of(cls, arrays: dict[str, Floats]) -> "Familiarity":
        return cls(Vocabulary(arrays["hashes"].astype(np.intp), arrays["idf"]), *arrays["limits"])

    def surprise(self, words: Sequence[str]) -> float:
        """The mean rarity of the rarer two thirds of the words."""
        columns = self.words.find(np.array(word_hashes(words), np.intp))
        rarity = np.sort(np.where(columns < 0, self.unknown_idf, self.words.idf[columns]))
        return float(rarity[len(rarity) // 3 :].mean())

    def doubt(self, text: str) -> str | None:
        if not (words := informative_words(text)):
            return "has no words"
        if len(set(words)) < 3:
            return "is too short to tell a type from"
        if self.surprise(words) > self.most_surprise:
            return "is unlike the training narratives"
        return None


def informative_words(text: str) -> list[str]:
    """The start of each word that is no number, which is near enough to its stem."""
    stems = (word[:2] if "가" <= word[0] <= "힣" else word[:6] for word in terms(text))
    return [stem for stem in stems if stem.isalpha()]
