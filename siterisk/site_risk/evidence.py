"""What stands behind a window's score: its driving notes, recurring hazards and accidents."""

from datetime import date
from typing import Any

import numpy as np

from siterisk.site_risk.accidents import TOP_ACCIDENTS, Match
from siterisk.site_risk.notes import Notes

DRIVING_NOTES = 3
LOOK_BACK_DAYS = 28
_SAME_HAZARD = 0.85
_MOST_RECURRING = 5
_MOST_COMPARED = (200, 2_000)  # of a window's gravest hazards, and of the latest before them


def hazards_by_weight(notes: Notes, rows: list[int]) -> list[int]:
    weights = notes.graded.weights
    return sorted((row for row in rows if weights[row] > 0), key=lambda row: -weights[row])


def merged_matches(by_note: list[list[Match]], weights: list[float]) -> list[Match]:
    """Each driving note fills a share of the places that follows its weight."""
    queue = [
        ((place + 0.5) / weight**0.5, match)
        for matches, weight in zip(by_note, weights, strict=True)
        for place, match in enumerate(matches)
    ]
    chosen: dict[int, Match] = {}
    for _, match in sorted(queue, key=lambda entry: entry[0]):
        chosen.setdefault(match.row, match)
    return sorted(list(chosen.values())[:TOP_ACCIDENTS], key=lambda match: -match.rank_score)


def recurring(
    notes: Notes, days: list[date], cells: list[str], hazards: list[int], earlier: list[int]
) -> list[dict[str, Any]]:
    """The window's hazards that were also noted on another day, in it or in the weeks before."""
    own = hazards[: _MOST_COMPARED[0]]
    others = np.array(own + earlier[-_MOST_COMPARED[1] :], np.intp)
    found: list[dict[str, Any]] = []
    told: set[int] = set()
    for row, alike in zip(
        own, notes.vectors[own] @ notes.vectors[others].T >= _SAME_HAZARD, strict=True
    ):
        noted = {days[other] for other in others[alike]}
        if row not in told and len(noted) > 1 and len(found) < _MOST_RECURRING:
            found.append({"text": cells[row], "days": len(noted), "since": min(noted).isoformat()})
            told.update(others[alike].tolist())
    return found
