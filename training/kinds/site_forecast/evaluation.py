"""The back-test: the forecast on later weeks, beside the past year's count."""

from typing import Any

import numpy as np
from scipy.stats import rankdata, t

from siterisk.kinds.site_forecast.history import DATE, HISTORY, SITE
from siterisk.kinds.site_forecast.predictor import ForecastPredictor
from siterisk.kinds.site_forecast.settings import WEEKS
from siterisk.runtime.arrays import Floats, Indices, Mask, sigmoid
from training.contract import Evaluation, Rows
from training.reporting.figures import calibration_figure
from training.reporting.scores import Score, score

_TEMPLATE = "site_forecast.html"
_WORDS = {"weeks": "the attributes", "risk": "the notes"}
Estimate = tuple[float, Floats]  # a value, and each row's share of its error


class _BackTest:
    """One site's weeks are alike, so its intervals count sites and not weeks."""

    def __init__(self, truth: Mask, sites: Indices, weeks: Indices) -> None:
        self.truth, self._sites, self._weeks = truth, sites, weeks

    def interval(self, estimate: Estimate, baseline: float) -> Score:
        value, errors = estimate
        by_site = np.bincount(self._sites, errors)
        count = max(len(by_site), 2)
        margin = t.ppf(0.975, count - 1) * (by_site @ by_site * count / (count - 1)) ** 0.5
        return score(value, value - margin, value + margin, baseline)

    def ratio(self, above: Any, below: Any) -> Estimate:
        value = above.sum() / below.sum()
        return float(value), (above - value * below) / below.sum()

    def auc(self, scores: Floats) -> Estimate:
        """With DeLong's errors."""
        wins = np.zeros(len(scores))
        for side in (self.truth, ~self.truth):
            others, own = np.sort(scores[~side]), scores[side]
            wins[side] = (
                sum(np.searchsorted(others, own, end) for end in ("left", "right"))
                / 2
                / len(others)
            )
        wins = np.where(self.truth, wins, 1 - wins)
        value = float(wins[self.truth].mean())
        return value, (wins - value) / np.where(self.truth, self.truth.sum(), (~self.truth).sum())

    def top_tenth(self, scores: Floats) -> Estimate:
        """The share of accident weeks in each week's top tenth. Tied sites share its end."""
        inside = np.zeros(len(scores))
        for week in np.unique(self._weeks):
            own = scores[rows := self._weeks == week]
            above, through = rankdata(-own, "min") - 1, rankdata(-own, "max")
            inside[rows] = np.clip((len(own) / 10 - above) / (through - above), 0, 1)
        return self.ratio(inside * self.truth, self.truth)


def evaluate(predictor: ForecastPredictor, holdout: Rows) -> Evaluation:
    found = Evaluation({"holdout_rows": len(holdout)}, template=_TEMPLATE, context={"tested": None})
    if len(set(holdout.labels)) < 2:
        return found
    table, formula, truth = holdout.table, predictor.formula, np.array(holdout.labels)
    sites, weeks = (np.unique(table.columns[one], return_inverse=True)[1] for one in (SITE, DATE))
    test, known, ones = (
        _BackTest(truth, sites, weeks),
        predictor.known_of(table),
        np.ones(len(truth)),
    )
    chances, counted = formula.chances(known)[0], known.history[:, HISTORY.index("past_year")]
    losses, trivial = (
        predictor.losses(table, holdout.labels),
        predictor.baseline_losses(holdout.labels),
    )
    found.metrics |= {
        "log_loss": test.interval(test.ratio(losses, ones), trivial.mean()),
        "auc": test.interval(test.auc(chances), 0.5),
        "share_in_top_tenth": test.interval(test.top_tenth(chances), 0.1),
        "expected_over_observed": test.interval(
            test.ratio(chances, truth), formula.usual / truth.mean()
        ),
    }
    rivals = {"The past year's count": counted}
    if WEEKS in formula.extras:
        for one in (one for one in formula.extras[WEEKS].inputs if one.field.type == "number"):
            rivals[f"{one.field.name} alone"] = np.nan_to_num(one.numbers(known.extras[WEEKS][0]))
    ours = test.auc(chances)
    compared = {
        name: {
            "auc": test.interval(own := test.auc(scores), 0.5),
            "lead": test.interval((ours[0] - own[0], ours[1] - own[1]), 0),
            "top": test.interval(test.top_tenth(scores), 0.1),
        }
        for name, scores in rivals.items()
    }
    found.metrics["auc_lead_over_past_year"] = compared["The past year's count"]["lead"]
    added = {}
    for name in formula.extras:
        without = next(fit for fit in formula.fits if {*fit.extras} == {*formula.extras} - {name})
        lesser = sigmoid(formula.logits(known, without)[0]).clip(1e-6, 1 - 1e-6)
        gains = -np.log(np.where(truth, lesser, 1 - lesser)) - losses
        added[_WORDS[name]] = test.interval(test.ratio(100 * gains, losses + gains), 0)
    groups = np.array_split(np.argsort(chances, kind="stable"), min(10, int(truth.sum()) // 10 + 1))
    found.calibration = [
        {"predicted": float(chances[rows].mean()), "observed": float(truth[rows].mean())}
        for rows in groups
    ]
    found.figures["calibration"] = calibration_figure(found.calibration)
    found.context["tested"] = {
        "from": min(table.columns[DATE]),
        "observed": int(truth.sum()),
        "expected": round(float(chances.sum())),
        "compared": compared,
        "added": added,
    }
    return found
