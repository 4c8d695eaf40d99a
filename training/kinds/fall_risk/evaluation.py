"""Scores a fall-risk model on the holdout or, where ratings are too few for one, out of fold."""

import numpy as np
from matplotlib.axes import Axes

from siterisk.kinds.fall_risk.predictor import FallRiskPredictor
from siterisk.kinds.fall_risk.ratings import as_array
from siterisk.runtime.arrays import Floats
from training.contract import Evaluation, Rows
from training.kinds.fall_risk.measures import measures, reliability
from training.kinds.fall_risk.summary import SUMMARY, Summary
from training.reporting.figures import BLUE, GREY, calibration_figure, shortened, svg
from training.reporting.scores import score

_RESAMPLES, _FEWEST_SCORED = 300, 5


def evaluate(predictor: FallRiskPredictor, holdout: Rows) -> Evaluation:
    summary = Summary.model_validate_json((predictor.bundle.folder / SUMMARY).read_bytes())
    rated, predicted = np.array(summary.risks["expert"]), np.array(summary.risks["after"])
    found = Evaluation(
        {"holdout_rows": len(holdout)}, [], {}, "fall_risk.html", {"summary": summary}
    )
    if len(rated) < _FEWEST_SCORED:
        return found
    trivial = np.array(summary.risks["trivial"])
    if len(holdout):
        trivial = np.full(len(holdout), rated.mean())
        rated, predicted = (
            as_array(holdout.labels).prod(axis=1),
            predictor.outputs(holdout.table).prod(axis=1),
        )
    resamples = np.random.default_rng(0).integers(len(rated), size=(_RESAMPLES, len(rated)))
    draws, baseline = (
        [measures(predicted[rows], rated[rows]) for rows in resamples],
        measures(trivial, rated),
    )
    # Leaving a rating out of a mean makes the two anticorrelated, which is no skill either way.
    baseline |= {"correlation": 0, "concordance": 0}
    for name, value in measures(predicted, rated).items():
        low, high = np.quantile([draw[name] for draw in draws], [0.025, 0.975])
        found.metrics[name] = score(value, min(low, value), max(high, value), baseline[name])
    found.calibration = reliability(predicted, rated)
    found.figures = {
        "bland_altman": svg(lambda axes: _bland_altman(axes, predicted, rated)),
        "errors": svg(lambda axes: _errors(axes, predicted - rated)),
        "reliability": calibration_figure(
            found.calibration, "The model's risk", "The experts' mean risk"
        ),
    }
    if summary.by_hazard:
        found.figures["hazards"] = svg(lambda axes: _hazards(axes, summary.by_hazard), left=0.3)
    return found


def _bland_altman(axes: Axes, predicted: Floats, rated: Floats) -> None:
    errors = predicted - rated
    axes.plot((predicted + rated) / 2, errors, "o", color=BLUE)
    for spreads, style in ((0, "-"), (-1.96, "--"), (1.96, "--")):
        axes.axhline(errors.mean() + spreads * errors.std(ddof=1), linestyle=style, color=GREY)
    axes.set(xlabel="Mean of the two risks", ylabel="Model less experts")


def _errors(axes: Axes, errors: Floats) -> None:
    axes.hist(errors, bins=12, color=BLUE)
    axes.set(xlabel="Model less experts", ylabel="Ratings")


def _hazards(axes: Axes, by_hazard: dict[str, dict[str, float]]) -> None:
    places = np.arange(len(by_hazard))
    for when, shift, colour in (("before", -0.2, GREY), ("after", 0.2, BLUE)):
        axes.barh(
            places + shift, [one[when] for one in by_hazard.values()], 0.4, color=colour, label=when
        )
    axes.set_yticks(
        places, [f"{shortened(name)} ({one['ratings']:.0f})" for name, one in by_hazard.items()]
    )
    axes.set_xlabel("Mean risk difference")
    axes.invert_yaxis()
    axes.legend()
