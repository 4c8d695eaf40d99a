"""Fuzzy fusion of a prediction with an expert's judgement.

The triangles for three to five levels are Tables 1, 2 and 5 of "Customized AutoML: An Automated
Machine Learning System for Predicting Severity of Construction Accidents". Those for two and
six levels, and the rules, are ours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from siterisk.kinds.severity.terms import TERMS

Triangle = tuple[float, float, float]

MODEL_SETS: dict[int, list[Triangle]] = {
    2: [(1, 2, 6), (2, 6, 6)],
    3: [(1, 2, 4), (3, 4, 5), (4, 6, 6)],
    4: [(1, 2, 3), (2, 3, 4), (3, 4, 5), (4, 6, 6)],
    5: [(1, 2, 3), (2, 3, 4), (3, 4, 5), (4, 5, 6), (5, 6, 6)],
    6: [(1, 2, 3), (2, 3, 4), (3, 4, 5), (4, 5, 6), (5, 6, 7), (6, 7, 7)],
}
# An expert has no "very low", so that one cannot pull a grave prediction far down.
EXPERT_SETS: dict[int, dict[str, Triangle]] = {
    2: {"low": (1, 2, 3), "high": (2, 3, 5)},
    3: {"low": (1, 2, 3), "medium": (2, 3, 4), "high": (3, 5, 5)},
    4: {"low": (1, 2, 3), "medium": (2, 3, 4), "high": (3, 5, 5)},
    5: {"low": (1, 2, 3), "medium": (2, 3, 4), "high": (3, 4, 5), "very high": (4, 5, 5)},
    6: {
        "low": (1, 2, 3),
        "medium": (2, 3, 4),
        "high": (3, 4, 5),
        "very high": (4, 5, 6),
        "extreme": (5, 6, 6),
    },
}
RESULT_SETS: dict[int, list[Triangle]] = {
    2: [(1, 8, 16), (11, 23, 35)],
    3: [(1, 8, 16), (12, 16, 20), (11, 23, 35)],
    4: [(1, 7, 13), (8, 12, 16), (12, 16, 20), (11, 23, 35)],
    5: [(1, 7, 13), (8, 12, 16), (12, 16, 20), (11, 17, 25), (15, 25, 35)],
    6: [(1, 7, 13), (8, 12, 16), (12, 16, 20), (11, 17, 25), (15, 25, 35), (25, 35, 35)],
}


@dataclass(frozen=True)
class Fused:
    level: int  # from zero
    score: float  # on the paper's scale of 1 to 35


def memberships(value: float, sets: Sequence[Triangle]) -> list[float]:
    """Degrees that sum to one. Beyond the outer peaks, the outer set holds alone."""
    value = min(max(value, sets[0][1]), sets[-1][1])
    degrees = []
    for low, peak, high in sets:
        foot = low if value < peak else high
        degrees.append(1.0 if value == peak else max(0.0, (value - foot) / (peak - foot)))
    return [degree / sum(degrees) for degree in degrees]


def model_position(level: int, probabilities: Sequence[float]) -> float:
    """The predicted level's peak, raised where the probabilities lean graver than it."""
    peaks = [peak for _, peak, _ in MODEL_SETS[len(probabilities)]]
    return max(peaks[level], sum(p * peak for p, peak in zip(probabilities, peaks, strict=True)))


def expert_position(size: int, term: str) -> float:
    """A term's peak. A term that this scale lacks becomes the next graver one, or the gravest."""
    sets, order = EXPERT_SETS[size], TERMS[6]
    graver = [name for name in sets if order.index(name) >= order.index(term)]
    return sets[graver[0] if graver else list(sets)[-1]][1]


def fuse(size: int, model: float, expert: float | None) -> Fused:
    """Each rule concludes the level midway between its two inputs, rounded up.

    Rules fire by product and their centroids are averaged. Unlike min-max inference, that
    cannot fall when an input rises.
    """
    centroids = [sum(triangle) / 3 for triangle in RESULT_SETS[size]]
    by_model = list(enumerate(memberships(model, MODEL_SETS[size])))
    if expert is None:
        fired = by_model
    else:
        sets = EXPERT_SETS[size]
        by_expert = zip(sets, memberships(expert, list(sets.values())), strict=True)
        fired = [
            (ceil((level + TERMS[size].index(term)) / 2), degree * agreement)
            for term, agreement in by_expert
            for level, degree in by_model
        ]
    score = round(sum(centroids[level] * degree for level, degree in fired), 6)
    nearest = min(range(size), key=lambda level: (round(abs(centroids[level] - score), 5), -level))
    return Fused(nearest, round(score, 2))
