"""A bundle's profile of its training rows, and how far served rows are from it.

Each value carries marks: its category, its tenth of the range, or the common words in it. Only
counts of marks are kept, and one measure compares them for every type of column.
"""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from siterisk.schema import Value
from siterisk.tables.identity import digest
from siterisk.text.keywords import shipped_stop_words
from siterisk.text.words import terms

PROFILE = "profile.json"
PREDICTIONS = "(predictions)"
FEWEST_ROWS = 100
DRIFTED_ABOVE = 0.1
_STANDARD_ERRORS = 5  # wide, since a text's words are not independent
_MOST_CATEGORIES, _MOST_WORDS = 30, 300


class Column(BaseModel):
    type: str
    bins: list[Any]  # categories, the edges between ranges, or words
    rows: int = 0
    counts: list[int] = []  # by mark

    @classmethod
    def of(cls, type: str, values: Sequence[Value]) -> "Column":
        known = [value for value in values if value is not None]
        if type == "number":
            tenths = np.quantile(np.array(known or [0.0]), np.arange(1, 10) / 10, method="lower")
            return cls(type=type, bins=np.unique(tenths).tolist())
        is_text = type == "text"
        found: Counter[Any] = Counter(chain(*map(_words, known)) if is_text else known)
        ranked = sorted(found, key=lambda one: (-found[one], one))
        # A rare word or category may be someone's name, and says nothing about drift.
        common = [one for one in ranked if found[one] >= 5]
        return cls(type=type, bins=common[: _MOST_WORDS if is_text else _MOST_CATEGORIES])

    @cached_property
    def marks(self) -> list[str]:
        if self.type == "number":
            return [*(f"up to {edge:g}" for edge in self.bins), f"over {self.bins[-1]:g}", "empty"]
        return [*self.bins, "no common word" if self.type == "text" else "others", "empty"]

    def count(self, values: Iterable[Value]) -> list[int]:
        counts, other = [0] * len(self.marks), len(self.bins)
        place = {one: at for at, one in enumerate(self.bins)}
        for value, times in Counter(values).items():
            if value is None:
                marks = [other + 1]
            elif self.type == "number":
                marks = [bisect_left(self.bins, value)]
            elif self.type == "text":
                marks = [place[word] for word in _words(value) if word in place] or [other]
            else:
                marks = [place.get(value, other)]
            for mark in marks:
                counts[mark] += times
        return counts

    def trained(self, values: Sequence[Value]) -> "Column":
        return self.model_copy(update={"rows": len(values), "counts": self.count(values)})

    def singles_out(self, values: Sequence[Value]) -> bool:
        """Whether nearly all of these share a category or a word that was rare in training."""
        if self.type == "number":
            return False
        known, is_text = [one for one in values if one is not None], self.type == "text"
        found: Counter[Any] = Counter(chain(*map(_words, known)) if is_text else known)
        trained, rare = dict(zip(self.bins, self.counts, strict=False)), 0.1 if is_text else 0.25
        return any(
            count >= 0.9 * len(values) and trained.get(mark, 0) < rare * self.rows
            for mark, count in found.items()
        )

    def compare(self, counts: Sequence[int], rows: int) -> dict[str, Any]:
        """The distance is 0 for the same shares and 1 for no overlap, less what chance adds."""
        then, now = np.array(self.counts) / self.rows, np.array(counts) / rows
        pooled = (np.array(self.counts) + counts) / (self.rows + rows)
        chance = pooled * (1 - pooled) * (1 / self.rows + 1 / rows)
        seen = chance > 0
        gaps, mass = (now - then) ** 2, np.maximum(then + now, 1e-12)
        distance = max(float(((gaps - chance) / mass).sum() / mass.sum()), 0) ** 0.5
        excess = (gaps[seen] / chance[seen]).sum() - seen.sum()
        is_certain = excess > _STANDARD_ERRORS * (2 * seen.sum()) ** 0.5
        return {
            "distance": round(distance, 3),
            "drifted": bool(is_certain and distance > DRIFTED_ABOVE),
            "changes": [
                {"of": self.marks[at], "trained": round(then[at], 3), "served": round(now[at], 3)}
                for at in np.argsort(-gaps / mass, kind="stable")[:3]
                if gaps[at]
            ],
        }


def _words(text: object) -> set[str]:
    return {one for one in terms(str(text)) if not one.isdigit()} - shipped_stop_words()


class Profile(BaseModel):
    columns: dict[str, Column]

    @classmethod
    def read(cls, bundle: Path) -> "Profile | None":
        path = bundle / PROFILE
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None

    @cached_property
    def key(self) -> str:
        """Equal where counts can be added, as they can after a retraining run."""
        return str(digest(json.dumps({name: one.bins for name, one in self.columns.items()})))

    def findings(self, tally: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
        """For each column with enough served rows, the furthest first."""
        found = [
            {"column": name, "rows": own["rows"]}
            | self.columns[name].compare(own["counts"], own["rows"])
            for name, own in tally.items()
            if own["rows"] >= FEWEST_ROWS
        ]
        return sorted(found, key=lambda one: (not one["drifted"], -one["distance"]))
