"""How well each method finds the windows in which an inspector graded a note red."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata

from siterisk.kinds.site_risk.levels import SCORE_CUTS, Calibration, burden_of
from siterisk.kinds.site_risk.notes import Library, Notes
from siterisk.runtime.arrays import Floats, Indices, Mask

WEEKS = "weeks.json"
_MOST_WINDOWS = 2_000
_RESAMPLES = 200


def auc(scores: Floats, positive: Mask, groups: Indices | None = None) -> float:
    """With groups, only pairs within a group count. NaN where there is no pair."""
    groups = np.zeros(len(scores), np.intp) if groups is None else groups
    wins = pairs = 0.0
    for group in np.unique(groups):
        own = positive[groups == group]
        wins += rankdata(scores[groups == group])[own].sum() - own.sum() * (own.sum() + 1) / 2
        pairs += own.sum() * (~own).sum()
    return wins / pairs if pairs else np.nan


def average_precision(scores: Floats, positive: Mask) -> float:
    """Tied scores share the precision at the end of their tie."""
    ranks = rankdata(-scores, "max")[positive]
    return float(np.mean(rankdata(ranks, "max") / ranks)) if positive.any() else np.nan


def with_interval(measure: Callable[[Indices], float], count: int) -> dict[str, float]:
    """The measure on all rows, and its 95% interval by bootstrap."""
    random = np.random.default_rng(0)
    draws = [measure(random.integers(count, size=count)) for _ in range(_RESAMPLES)]
    found = [measure(np.arange(count)), *np.nanquantile(draws, [0.025, 0.975])]
    return {
        name: round(float(one), 4)
        for name, one in zip(("value", "low", "high"), found, strict=True)
    }


def window_measures(scores: Floats, flagged: Mask, red: Mask, sites: Indices) -> dict[str, Any]:
    hits = flagged & red
    measures: dict[str, Callable[[Indices], float]] = {
        "accuracy": lambda at: (flagged == red)[at].mean(),
        "recall": lambda at: hits[at].sum() / max(red[at].sum(), 1),
        "F1": lambda at: 2 * hits[at].sum() / max(red[at].sum() + flagged[at].sum(), 1),
        "MAP": lambda at: average_precision(scores[at], red[at]),
        "AUC": lambda at: auc(scores[at], red[at]),
    }
    if not np.isnan(auc(scores, red, sites)):
        measures["AUC within sites"] = lambda at: auc(scores[at], red[at], sites[at])
    return {name: with_interval(measure, len(red)) for name, measure in measures.items()}


def compare_methods(
    sites: list[list[list[int]]],
    notes: Notes,
    grades: Indices,
    library: Library,
    calibration: Calibration,
) -> dict[str, Any]:
    """On windows whose notes are all graded. Empty unless only some have a red note."""
    pairs = [
        (at, rows) for at, site in enumerate(sites) for rows in site if max(rows) < len(grades)
    ]
    pairs = pairs[:: len(pairs) // _MOST_WINDOWS + 1]
    windows, site = [rows for _, rows in pairs], np.array([at for at, _ in pairs])
    red = np.array([grades[rows].max() == 2 for rows in windows], bool)
    if min(red.sum(), (~red).sum()) < 2:
        return {}
    counts = np.array(list(map(len, windows)))
    matches = library.paper_matches([[notes.texts[row] for row in rows] for rows in windows])
    nearest = [max(one.similarity for one in own) for own in matches]
    ours = np.array([calibration.score(burden_of(notes, rows)) for rows in windows])
    paper = np.array(list(map(calibration.paper_score, nearest, counts)))
    high = ours >= SCORE_CUTS[1]
    methods = {
        "notes": (ours, high),
        "paper": (paper, paper >= SCORE_CUTS[1]),
        "count the notes": (counts, counts > np.quantile(counts, 1 - high.mean())),
        "flag everything": (np.ones(len(red)), np.ones(len(red), bool)),
    }
    measured = {name: window_measures(*method, red, site) for name, method in methods.items()}
    return {"windows": len(red), "red_windows": int(red.sum()), "methods": measured}
