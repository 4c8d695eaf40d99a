import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from training.kinds.fall_risk.measures import measures


@pytest.mark.parametrize("seed", range(3))
def test_each_measure_equals_an_independent_computation(seed):
    random = np.random.default_rng(seed)
    rated = random.beta(2, 3, 60)
    predicted = np.clip(0.8 * rated + random.normal(0.1, 0.1, 60), 0, 1)
    predicted[0] = rated[0]
    r, edges = stats.pearsonr(predicted, rated)[0], np.linspace(0, 1, 11)
    spreads, shift = predicted.std() / rated.std(), (predicted.mean() - rated.mean()) ** 2
    bins = pd.DataFrame({"p": predicted, "r": rated}).groupby(
        pd.cut(predicted, edges, include_lowest=True), observed=True
    )
    over, under = sum(predicted > rated), sum(predicted < rated)
    assert measures(predicted, rated) == pytest.approx(
        {
            "risk_difference": mean_absolute_error(rated, predicted),
            "mean_bias_error": predicted.mean() - rated.mean(),
            "root_mean_square_error": root_mean_squared_error(rated, predicted),
            "correlation": r,
            "concordance": r * 2 / (spreads + 1 / spreads + shift / predicted.std() / rated.std()),
            "expected_calibration_error": (
                bins.size() / 60 * (bins.p.mean() - bins.r.mean()).abs()
            ).sum(),
            "jensen_shannon_divergence": jensenshannon(
                *(np.histogram(one, edges)[0] for one in (predicted, rated)), base=2
            )
            ** 2,
            "wasserstein_distance": stats.wasserstein_distance(predicted, rated),
            "share_too_high": over / 60,
            "share_too_low": under / 60,
            "symmetry_index": (over - under) / 60,
        }
    )
