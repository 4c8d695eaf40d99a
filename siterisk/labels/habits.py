"""How likely a label is under each of the habits that a reviewer may have."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from siterisk.runtime.arrays import Floats

CAREFUL = "careful"
PLAIN = (CAREFUL, "agrees")
# Careful too, but the model's odds do not hold for the cases that they meet or choose to label.
LEANING = ("graver", "milder", "corrects")
HARMLESS = (*PLAIN, *LEANING)
GUESSES = "guesses"
# Each with what is said of the labels. To give one answer always is careless too.
CARELESS = {
    GUESSES: "They fit their cases no better than guesses do.",
    "guesses by shares": "They fit their cases no better than guesses do.",
    "opposes": "They call mild cases grave, and grave ones mild.",
}
_SLIP = 0.05  # the share of a careful reviewer's labels that the model cannot foresee
_LEAN = 1.2  # in log odds, between the milder half of the answers and the graver


@dataclass(frozen=True)
class Chances:
    """What a model expects a careful reviewer to choose among some answers, and what was chosen."""

    probabilities: Floats
    chosen: int
    gravity: Floats | None = None  # of each answer, where they run from the mildest to the gravest
    shares: Floats | None = None  # of the answers among all cases


def habit_odds(chances: Chances) -> dict[str, Any]:
    """The `answer` chosen, the one `expected`, and its log probability under each habit."""
    count = len(chances.probabilities)
    careful = (1 - _SLIP) * chances.probabilities + _SLIP / count
    is_likeliest = np.arange(count) == careful.argmax()
    habits = {
        CAREFUL: careful,
        "agrees": (1 - _SLIP) * is_likeliest + _SLIP * careful,
        GUESSES: np.ones(count),
    }
    if chances.shares is not None:
        habits["guesses by shares"] = chances.shares + _SLIP / count
    if chances.gravity is not None:
        tilt = np.exp(_LEAN / 2 * chances.gravity / chances.gravity.std())
        habits |= {"graver": careful * tilt, "milder": careful / tilt, "opposes": careful[::-1]}
    elif count > 3:  # with fewer answers, to label only the model's mistakes is to contradict it
        habits["corrects"] = careful * np.where(is_likeliest, _SLIP * (1 - careful), 1)
    odds = {
        name: round(float(np.log(one[chances.chosen] / one.sum())), 3)
        for name, one in habits.items()
    }
    return odds | {"answer": chances.chosen, "expected": int(careful.argmax())}
