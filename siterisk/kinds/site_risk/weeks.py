"""Answers for each site's windows."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any

from siterisk.kinds.site_risk import evidence, levels
from siterisk.kinds.site_risk.notes import Notes
from siterisk.kinds.site_risk.reader import Reader
from siterisk.kinds.site_risk.search.accidents import Match
from siterisk.kinds.site_risk.windows import Window
from siterisk.predictor import Answer

_KEYWORD_NOTES = 5  # the heaviest, or trivial hazards would supply all the keywords


class Weeks:
    def __init__(self, reader: Reader, cells: list[str], days: list[date]) -> None:
        self._reader, self._cells, self._days = reader, cells, days
        self._found: dict[str, list[Match]] = {}
        if len(cells) != 1 or reader.by_paper:
            self._notes: Notes = reader.read(cells)
            return
        with ThreadPoolExecutor(1) as aside:  # one note keeps only one core busy
            searching = aside.submit(reader.library.matches, reader.texts(cells))
            self._notes = reader.read(cells)
            self._found = {self._notes.texts[0]: searching.result()[0]}

    def answers(self, sites: list[list[Window]], explained: bool) -> list[Answer]:
        notes, answers = self._notes, []
        by_site = [[evidence.hazards_by_weight(notes, one.rows) for one in own] for own in sites]
        driving = {
            notes.texts[row]
            for own in by_site
            for hazards in own
            for row in evidence.searched(notes.graded, hazards)
            if not self._reader.by_paper
        }
        if new := list(driving - self._found.keys()):
            self._found.update(zip(new, self._reader.library.matches(new), strict=True))
        for windows, own in zip(sites, by_site, strict=True):
            earlier: list[int] = []
            so_far: list[int] = []
            graded = notes.graded
            for window, hazards in zip(windows, own, strict=True):
                earlier = [row for row in earlier if self._is_within_reach(row, window)]
                so_far = [row for row in so_far if self._is_within_year(row, window)]
                so_far += [
                    row for row in window.rows if graded.is_grave[row] or graded.has_control[row]
                ]
                controlled = int(graded.has_control[so_far].sum())
                praise = [row for row in window.rows if not graded.weights[row]]
                listed = self._listed(
                    hazards, praise, None if explained else evidence.DRIVING_NOTES
                )
                answer = self._answer(window, hazards) | {
                    "site_control_share": evidence.control_share(
                        controlled, len(so_far) - controlled
                    ),
                    "driving_notes": listed[: min(len(hazards), evidence.DRIVING_NOTES)],
                    "recurring": evidence.recurring(
                        notes, self._days, self._cells, hazards, earlier
                    ),
                }
                answers.append(answer | {"explanation": {"notes": listed}} if explained else answer)
                earlier += hazards[::-1]
        return answers

    def _is_within_reach(self, row: int, window: Window) -> bool:
        return (window.start - self._days[row]).days <= evidence.LOOK_BACK_DAYS

    def _is_within_year(self, row: int, window: Window) -> bool:
        return (window.end - self._days[row]).days < evidence.CONTROL_DAYS

    def _listed(self, hazards: list[int], praise: list[int], most: int | None) -> list[Answer]:
        graded = self._notes.graded
        total = float(graded.weights[hazards].sum()) or 1
        return [
            {
                "date": self._days[row].isoformat(),
                "text": self._cells[row],
                "grade": graded.grades[row],
                "share": round(float(graded.weights[row]) / total, 4),
                **graded.described(row),
            }
            for row in (hazards + praise)[:most]
        ]

    def _answer(self, window: Window, hazards: list[int]) -> dict[str, Any]:
        reader, notes, graded = self._reader, self._notes, self._notes.graded
        texts = [notes.texts[row] for row in window.rows]
        if reader.by_paper:
            matches = reader.library.paper_matches([texts])[0] if texts else []
        else:
            driving = evidence.searched(graded, hazards)
            by_note = [self._found[notes.texts[row]] for row in driving]
            matches = evidence.merged_matches(by_note, graded.weights[driving].tolist())
        keywords = reader.library.keywords_of(
            [notes.texts[row] for row in hazards[:_KEYWORD_NOTES]] or texts
        )
        answer = summary(reader, notes, self._cells, window, matches)
        return answer | {"keywords": keywords} | reader.described(matches)


def summary(
    reader: Reader,
    notes: Notes,
    cells: list[str],
    window: Window,
    matches: list[Match] | None = None,
) -> Answer:
    """What a window's grades alone say. Only the paper's method needs its `matches`."""
    graded, rows = notes.graded, window.rows
    hazards = evidence.hazards_by_weight(notes, rows)
    score = reader.calibration.score(reader.burden(notes, hazards))
    if reader.by_paper and rows:
        matches = matches or reader.library.paper_matches([[notes.texts[row] for row in rows]])[0]
        # The paper's score knows nothing of danger, so it may raise a level but hides none.
        floor = score if score >= levels.SCORE_CUTS[0] and not reader.is_first_format else 0
        nearest = max(one.similarity for one in matches)
        score = max(reader.calibration.paper_score(nearest, len(rows)), floor)
    level = levels.level_of(round(score, 6)) if rows else levels.UNINSPECTED
    grave, controlled = int(graded.is_grave[rows].sum()), int(graded.has_control[rows].sum())
    warnings = evidence.doubts(notes, cells, list(dict.fromkeys(hazards + rows)), grave > 0)
    energies = evidence.energies_to_check(graded, hazards)
    return {
        "site": window.site,
        "window_start": window.start.isoformat(),
        "window_end": window.end.isoformat(),
        "risk_score": round(score, 6) if rows else None,
        "risk_level": level,
        "prediction": level,
        "action": levels.action_for(level, energies),
        "energies": energies,
        "partial": window.partial,
        "note_count": len(rows),
        "hazard_count": len(hazards),
        "grave_count": grave,
        "controlled_count": controlled,
        "control_share": evidence.control_share(controlled, grave),
        "needs_review": bool(warnings),
        "warnings": warnings,
    }
