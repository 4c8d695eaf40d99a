"""From a window's burden to its score, level and action."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from siterisk.kinds.site_risk.grader.energies import CONTROLS
from siterisk.kinds.site_risk.grader.graded import DOUBTFUL, GRAVE
from siterisk.kinds.site_risk.notes import Notes
from siterisk.runtime.arrays import Floats, sigmoid

ACTIONS = {
    "low": "Keep to routine inspections.",
    "moderate": "Add it to this week's key inspections.",
    "high": "Investigate the hazards within 24 hours.",
    "extremely high": "Visit the site now, and have the hazards put right.",
}
LEVELS = list(ACTIONS)
UNINSPECTED, INSPECT = "uninspected", "Inspect it. With no notes, nothing is known."
SCORE_CUTS = [0.4, 0.6, 0.8]
USUAL_CUTS = [DOUBTFUL, GRAVE, 1.3]
SIMILARITY_SHARE = 0.7
PAPER_CLOSE = 0.65
_LEVEL_SLOPE, _MATCH_SLOPE = 2.0, 12.0
_MOST_CONTROLS = 3
_LIKELY, _FEWEST_HAZARDS = 0.5, 9


class Calibration(BaseModel):
    cuts: list[float]  # the burdens at which the score passes `SCORE_CUTS`
    close_above: float  # the similarity from which an accident is close
    busy_window: float  # the notes in a window at which the paper's frequency reaches 1
    grade_shares: list[float]
    grade_names: dict[str, str]  # the company's own words for the grades
    red_share: float = 1  # of the grave notes, those that the company grades red

    def score(self, burden: float) -> float:
        """It never reaches 1."""
        if burden > self.cuts[-1]:
            return 1 - (1 - SCORE_CUTS[-1]) * self.cuts[-1] / burden
        return float(np.interp(burden, [0, *self.cuts], [0, *SCORE_CUTS]))

    def as_company_grades(self, probabilities: Floats) -> Floats:
        """The chances of the grades that its inspectors would give."""
        return as_graded(probabilities, self.red_share)

    def paper_score(self, similarity: float, notes: int) -> float:
        frequency = min(1, notes / self.busy_window)
        return SIMILARITY_SHARE * max(similarity, 0) + (1 - SIMILARITY_SHARE) * frequency


def burden_of(notes: Notes, rows: Sequence[int]) -> float:
    """The gravest note's chance, or with several grave notes 1 plus their share of the hazards.

    Neither is a sum, so a site does not raise it by writing more. A repeated note counts once.
    """
    weights = np.array([*{notes.texts[row]: notes.graded.weights[row] for row in rows}.values()])
    if (grave := (weights >= _LIKELY).sum()) < 2:
        return float(weights.max(initial=0))
    return 1 + float(grave / max((weights > 0).sum(), _FEWEST_HAZARDS))


def as_graded(probabilities: Floats, red_share: float | Floats) -> Floats:
    return probabilities + probabilities[..., 2:] * (1 - red_share) * [0, 1, -1]


def action_for(level: str, energies: list[str]) -> str:
    checks = [f"{CONTROLS[energy]} ({energy})" for energy in energies[:_MOST_CONTROLS]]
    return ACTIONS.get(level, INSPECT) + (f" Check {'; '.join(checks)}." if checks else "")


def level_of(score: float) -> str:
    return LEVELS[sum(score >= cut for cut in SCORE_CUTS)]


def level_probabilities(burdens: Floats, cuts: Floats) -> Floats:
    """How an expert's level scatters around ours. It only serves to fit and score the cuts."""
    above = sigmoid(_LEVEL_SLOPE * np.log((burdens[:, None] + 1e-3) / cuts))
    return -np.diff(np.pad(above, ((0, 0), (1, 1)), constant_values=(1, 0)), axis=1)


def match_losses(similarities: Floats, relevant: Floats, close_above: float) -> Floats:
    return np.logaddexp(0, (1 - 2 * relevant) * _MATCH_SLOPE * (similarities - close_above))
