"""TF-IDF over words, pairs of words and runs of letters. Terms are stored only as hashes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from zlib import crc32

import numpy as np

from siterisk.runtime.arrays import Floats, Indices
from siterisk.text.words import terms

_LETTERS = 1 << 32  # marks a run of letters, so that those sort after the words


@lru_cache(maxsize=50_000)
def _letter_runs(word: str) -> tuple[int, ...]:
    padded = f" {word} "
    return tuple(
        _LETTERS + crc32(padded[at : at + size].encode())
        for size in (3, 4, 5)
        for at in range(len(padded) - size + 1)
    )


def word_hashes(words: Sequence[str]) -> list[int]:
    return [crc32(word.encode()) for word in words]


def hashed_terms(text: str) -> tuple[Indices, Indices]:
    """The text's different terms in order, and how often each occurs."""
    words = [word[:40] for word in terms(text)]
    whole = word_hashes([*words, *map(" ".join, pairwise(words))])
    hashes = np.fromiter(chain(whole, *map(_letter_runs, words)), np.int64)
    return np.unique(hashes, return_counts=True)


@dataclass(frozen=True)
class Vocabulary:
    hashes: Indices  # in order
    idf: Floats

    def find(self, hashes: Indices) -> Indices:
        """Each term's column, or -1."""
        columns = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[columns] == hashes, columns, -1)

    def vector(self, text: str) -> tuple[Indices, Floats]:
        """Columns and values. Words and runs of letters each have length one."""
        hashes, counts = hashed_terms(text)
        columns = self.find(hashes)
        known = columns >= 0
        columns, letters = columns[known], hashes[known] >= _LETTERS
        values = (1 + np.log(counts[known])) * self.idf[columns]
        return columns, values / np.sqrt(np.bincount(letters, values**2, 2))[letters.astype(int)]
