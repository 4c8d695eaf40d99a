"""Fits the forecast on earlier weeks, and chooses its penalties on later ones."""

import json
from itertools import combinations

import numpy as np
from safetensors.numpy import save
from sklearn.linear_model import LogisticRegression

from siterisk.kinds.site_forecast.formula import FORMULA, Fit, Formula
from siterisk.kinds.site_forecast.history import DATE, SiteWeeks
from siterisk.kinds.site_forecast.predictor import LOG, SITES
from siterisk.kinds.site_forecast.settings import WEEKS
from siterisk.runtime.arrays import Floats, Mask
from training.contract import Rows, Training, TrainingSetup
from training.kinds.site_forecast.sources import FEWEST_ACCIDENT_WEEKS, FOR_EVER, Past
from training.reporting.scores import lead
from training.search.threads import single_threaded

# How far a weight may stray from zero: of the history, and of a further table's standardised input.
_HISTORY_SPREAD, _EXTRA_SPREADS = 0.5, (0.001, 0.1, 0.3)
_VALIDATING_SHARE = 0.25
_MOST_FITTED = 300_000
_SHOWN_WEEKS = 8


def fit_forecast(rows: Rows, setup: TrainingSetup) -> Training:
    formula, past = Formula.model_validate(setup.data.facts["formula"]), Past.of(setup.aside)
    _correct(past, rows, setup)
    asked = past.site_weeks(formula, setup.data.facts["start"], formula.trained_until)
    truth, count = past.had_accident(asked), len(asked)
    formula.usual = float((truth.sum() + 0.5) / (count + 1))
    # Of a large table's quiet weeks a share will do, with the weight of all.
    share = min(1, _MOST_FITTED / count)
    kept = truth | (np.random.default_rng(0).random(count) < share)
    asked, truth = asked[kept], truth[kept]
    weights, known = np.where(truth, 1, 1 / share), past.known(formula, asked)
    is_later = asked.weeks > np.quantile(asked.weeks, 1 - _VALIDATING_SHARE)
    can_validate = min(truth[is_later].sum(), truth[~is_later].sum()) >= FEWEST_ACCIDENT_WEEKS / 4
    gains: Floats = np.zeros(1)
    for size in range(len(formula.extras) + 1):
        for extras in map(list, combinations(formula.extras, size)):
            blocks = [block for _, block in formula.blocks(known, extras)]
            fitter = _Fitter(np.hstack(blocks), blocks[0].shape[1], truth, weights)
            spread = _EXTRA_SPREADS[0]
            if can_validate:
                tried = {
                    one: fitter.gains(one, is_later) for one in _EXTRA_SPREADS[: 3 if size else 1]
                }
                spread, gains = max(tried.items(), key=lambda pair: pair[1].sum())
            formula.fits.append(fitter.fit(spread, np.ones(len(truth), bool), extras))
    (setup.bundle / FORMULA).write_text(formula.model_dump_json(), "utf-8")
    _write_log(past, formula, setup)
    is_tested = formula.trained_until <= past.last
    return Training(
        record_schema=setup.data.record_schema,
        trained_on={"rows": len(past.log), "sites": len(past.sites.names), "site_weeks": count},
        # A label corrects the log, and says nothing of which version forecasts better.
        expert_losses=[0.0] * int(rows.from_expert.sum()),
        lead_over_baseline=lead(gains) if is_tested else 0,
    )


def _correct(past: Past, rows: Rows, setup: TrainingSetup) -> None:
    """Labels add an accident that the log lacks, or strike out a week's. They do not extend it."""
    labelled, said = (
        past.sites.read(rows.table, setup.data.record_schema.field(DATE)),
        np.array(rows.labels, bool),
    )
    is_inside = (labelled.weeks > past.first) & (labelled.weeks < past.last)
    added = labelled[is_inside & said & ~past.had_accident(labelled)]
    kept = past.log[labelled[is_inside & ~said].count_at(past.log) == 0]
    past.log = SiteWeeks(np.append(kept.sites, added.sites), np.append(kept.weeks, added.weeks))


class _Fitter:
    def __init__(self, inputs: Floats, of_history: int, truth: Mask, weights: Floats) -> None:
        self._means = np.average(inputs, 0, weights)
        self._inputs, self._of_history = inputs - self._means, of_history
        self._truth, self._weights = truth, weights

    def fit(self, spread: float, rows: Mask, extras: list[str]) -> Fit:
        scales = np.where(np.arange(len(self._means)) < self._of_history, _HISTORY_SPREAD, spread)
        # Half a week of each outcome at a usual site, so that one outcome alone can be fitted too.
        inputs = np.pad(self._inputs[rows] * scales, ((0, 2), (0, 0)))
        truth, weights = (
            np.append(self._truth[rows], [0, 1]),
            np.append(self._weights[rows], [0.5, 0.5]),
        )
        with single_threaded():
            model = LogisticRegression(solver="newton-cholesky", tol=1e-7).fit(
                inputs, truth, weights
            )
        return Fit(
            extras=extras,
            weights=(model.coef_[0] * scales).tolist(),
            means=self._means.tolist(),
            bias=float(model.intercept_[0]),
        )

    def gains(self, spread: float, is_later: Mask) -> Floats:
        """Over the trivial answer, on the later weeks, of a fit to the earlier."""
        fit, signs = self.fit(spread, ~is_later, []), np.where(self._truth[is_later], -1, 1)
        usual = np.clip(
            np.average(self._truth[~is_later], 0, self._weights[~is_later]), 1e-6, 1 - 1e-6
        )
        logits, trivial = (
            self._inputs[is_later] @ fit.weights + fit.bias,
            np.log(usual / (1 - usual)),
        )
        return self._weights[is_later] * (
            np.logaddexp(0, signs * trivial) - np.logaddexp(0, signs * logits)
        )


def _write_log(past: Past, formula: Formula, setup: TrainingSetup) -> None:
    """With the forecast for the week after it, and for its last weeks that the fit did not see."""
    start, count = max(formula.trained_until, past.last + 1 - _SHOWN_WEEKS), len(past.sites.names)
    shown = np.arange(start, past.last + 2)
    asked = SiteWeeks(np.repeat(np.arange(count), len(shown)), np.tile(shown, count))
    known = past.known(formula, asked)
    is_known = (past.log.latest_before(asked, FOR_EVER) >= 0) | known.has(WEEKS)
    arrays = vars(past.log) | {
        "first": np.array([past.first]),
        "shown": shown,
        "chances": (formula.chances(known)[0] * is_known).reshape(count, -1),
        "accidents": past.log.count_at(asked).reshape(count, -1),
    }
    (setup.bundle / LOG).write_bytes(save(arrays))
    (setup.bundle / SITES).write_text(json.dumps(past.sites.names))
