"""What stands behind a window's score: its driving notes, recurring hazards and accidents."""

from datetime import date
from typing import Any

import numpy as np

from siterisk.errors import quoted
from siterisk.kinds.site_risk.grader.graded import Graded
from siterisk.kinds.site_risk.grader.languages import LANGUAGES
from siterisk.kinds.site_risk.notes import Notes
from siterisk.kinds.site_risk.search.accidents import TOP_ACCIDENTS, Match

DRIVING_NOTES = 3
LOOK_BACK_DAYS, CONTROL_DAYS = 28, 365
_SAME_HAZARD = 0.75
_MOST_RECURRING = _MOST_DOUBTS = 5
_MOST_COMPARED = (200, 2_000)  # of a window's gravest hazards, and of the latest before them


def hazards_by_weight(notes: Notes, rows: list[int]) -> list[int]:
    weights = notes.graded.weights
    return sorted((row for row in rows if weights[row] > 0), key=lambda row: -weights[row])


def searched(graded: Graded, hazards: list[int]) -> list[int]:
    """The notes whose accidents a window shows. Beside a grave one, trivial ones would be noise."""
    first, others = hazards[:1], hazards[1:DRIVING_NOTES]
    return first + [row for row in others if graded.is_grave[row] or graded.is_doubtful[row]]


def energies_to_check(graded: Graded, rows: list[int]) -> list[str]:
    """Those of the grave notes, or with none of the doubtful ones, in the order of the rows."""
    chosen = [row for row in rows if graded.is_grave[row]] or [
        row for row in rows if graded.is_doubtful[row]
    ]
    return list(dict.fromkeys(filter(None, map(graded.energy, chosen))))


def doubts(notes: Notes, cells: list[str], rows: list[int], is_high: bool) -> list[str]:
    """Why the level may be too low. One more doubtful note changes nothing where it is high."""
    if not any(notes.texts[row] for row in rows):
        return ["no note has any text"] if rows else []
    graded, found = notes.graded, []
    for row in rows:
        if graded.is_unread[row]:
            found.append(f"{quoted(cells[row])} is not in a language that it reads ({LANGUAGES})")
        elif graded.is_doubtful[row] and not is_high:
            found.append(f"{quoted(cells[row])} may be a grave hazard")
    return list(dict.fromkeys(found))[:_MOST_DOUBTS]


def control_share(controlled: int, grave: int) -> float | None:
    """Of the notes that tell of a high energy and its control, those where it was in place."""
    return round(controlled / (controlled + grave), 4) if controlled + grave else None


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
    wording = notes.graded.wording
    for row, alike in zip(own, wording[own] @ wording[others].T >= _SAME_HAZARD, strict=True):
        noted = {days[other] for other in others[alike]}
        if row not in told and len(noted) > 1 and len(found) < _MOST_RECURRING:
            found.append({"text": cells[row], "days": len(noted), "since": min(noted).isoformat()})
            told.update(others[alike].tolist())
    return found
