"""The past accidents of a bundle, and the search for those that a note resembles."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from siterisk.kinds.site_risk.search.keywords import Keywords
from siterisk.kinds.site_risk.search.rules import NOTE, Rules
from siterisk.runtime.arrays import Floats
from siterisk.tables.cells import category_key
from siterisk.tables.identity import digest

INDEX, RECORDS, OFFSETS, ID_HASHES = "accidents.faiss", "accidents.npy", "offsets.npy", "ids.npy"
TOP_ACCIDENTS = 10
_CANDIDATES = 30
# Keywords only reorder accidents that are about as similar.
_SHARED_KEYWORDS, _SAME_MECHANISM, _HIGH_RISK = 0.04, 0.04, 0.005


@dataclass(frozen=True)
class Match:
    row: int
    similarity: float
    rank_score: float


class Accidents:
    def __init__(self, folder: Path, rules: Rules, keywords: Keywords) -> None:
        import faiss

        self._index = faiss.read_index(str(folder / INDEX))
        self._records, self._offsets, self._ids = (
            np.load(folder / name, mmap_mode="r") for name in (RECORDS, OFFSETS, ID_HASHES)
        )
        self._rules, self._keywords = rules, keywords
        self._read = lru_cache(20_000)(self._read_uncached)

    def _read_uncached(self, row: int) -> tuple[dict[str, Any], str | None, str]:
        start, end = self._offsets[row : row + 2]
        record = json.loads(self._records[start:end].tobytes())
        return record, record.pop("mechanism"), record.pop("words")

    def record(self, row: int) -> dict[str, Any]:
        """Its id, type, text and risk level by the rules."""
        return self._read(row)[0]

    def row_of(self, accident_id: str) -> int | None:
        rows = np.flatnonzero(self._ids == np.uint64(id_hash(accident_id)))
        return int(rows[0]) if len(rows) else None

    def search(self, texts: list[str], vectors: Floats) -> list[list[Match]]:
        """Each text's nearest accidents, re-ranked by its keywords."""
        found = []
        for text, vector in zip(texts, vectors, strict=True):
            # One at a time, because FAISS sums a batch in another order.
            similarities, rows = self._index.search(vector[None], _CANDIDATES)
            keywords, matches = self._keywords.top(self._rules.words(text)), []
            mechanism = self._rules.mechanism(NOTE, text)
            for similarity, row in zip(similarities[0].tolist(), rows[0].tolist(), strict=True):
                if row >= 0:  # FAISS pads a short result with -1
                    record, its_mechanism, words = self._read(row)
                    shared = sum(share for word, share in keywords.items() if f" {word} " in words)
                    bonus = _SHARED_KEYWORDS * shared + _HIGH_RISK * (record["risk"] == "high")
                    bonus += _SAME_MECHANISM * (
                        mechanism is not None and mechanism == its_mechanism
                    )
                    matches.append(Match(row, similarity, similarity + bonus))
            found.append(sorted(matches, key=lambda match: -match.rank_score)[:TOP_ACCIDENTS])
        return found

    def described(self, matches: list[Match], close_above: float) -> dict[str, Any]:
        """The reference is the nearest close accident of high risk, else the nearest close one."""
        listed = [
            self.record(one.row)
            | {"similarity": round(one.similarity, 4), "close": one.similarity >= close_above}
            for one in matches
        ]
        close = [one for one in listed if one["close"]]
        reference = max(
            close, key=lambda one: (one["risk"] == "high", one["similarity"]), default=None
        )
        return {
            "close_accident": bool(close),
            "reference_accident": reference["id"] if reference else None,
            "matches": listed,
        }


def id_hash(accident_id: str) -> int:
    return digest(category_key(accident_id))
