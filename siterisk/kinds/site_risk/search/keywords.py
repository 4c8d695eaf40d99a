"""The paper's TF-IDF keywords."""

import math
from collections import Counter
from collections.abc import Iterable

from pydantic import BaseModel

TOP_KEYWORDS = 5
_COMMONEST_SHARE = 0.85


class Keywords(BaseModel):
    idf: dict[str, float]  # zero for a word that is in nearly every text
    unknown: float

    @classmethod
    def fit(cls, texts: list[list[str]]) -> "Keywords":
        counts = Counter(word for words in texts for word in set(words))
        idf = {
            word: 0
            if count > _COMMONEST_SHARE * len(texts)
            else round(math.log(len(texts) / (1 + count)), 3)
            for word, count in sorted(counts.items())
            if count > 1
        }
        # A word seen once or never is more often a slip of the pen than a rare hazard.
        return cls(idf=idf, unknown=math.log(len(texts) + 1) / 2)

    def top(self, words: Iterable[str]) -> dict[str, float]:
        """Each with its share of their weight."""
        weights = {word: n * self.idf.get(word, self.unknown) for word, n in Counter(words).items()}
        best = [
            (word, weight)
            for word, weight in Counter(weights).most_common(TOP_KEYWORDS)
            if weight > 0
        ]
        return {word: weight / sum(weight for _, weight in best) for word, weight in best}
