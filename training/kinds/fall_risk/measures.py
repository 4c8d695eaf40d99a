"""The paper's measures of how a model's risks agree with the experts'."""

import numpy as np

from siterisk.runtime.arrays import Floats, Indices

BINS = 10


def _bins(risks: Floats) -> Indices:
    return np.minimum((risks * BINS).astype(np.intp), BINS - 1)


def reliability(predicted: Floats, rated: Floats) -> list[dict[str, float]]:
    bins = _bins(predicted)
    return [
        {
            "predicted": float(predicted[bins == one].mean()),
            "observed": float(rated[bins == one].mean()),
        }
        for one in np.unique(bins)
    ]


def measures(predicted: Floats, rated: Floats) -> dict[str, float]:
    errors, count = predicted - rated, len(rated)
    covariance = np.mean((predicted - predicted.mean()) * (rated - rated.mean()))
    shares = (
        np.array([np.bincount(_bins(one), minlength=BINS) for one in (predicted, rated)]) / count
    )
    ratios = np.divide(shares, shares.mean(axis=0), out=np.ones_like(shares), where=shares > 0)
    found = {
        "risk_difference": np.abs(errors).mean(),
        "mean_bias_error": errors.mean(),
        "root_mean_square_error": np.sqrt(np.mean(errors**2)),
        "correlation": covariance / (predicted.std() * rated.std() + 1e-12),
        "concordance": 2
        * covariance
        / (predicted.var() + rated.var() + errors.mean() ** 2 + 1e-12),
        "expected_calibration_error": np.abs(np.bincount(_bins(predicted), errors)).sum() / count,
        "jensen_shannon_divergence": (shares * np.log2(ratios)).sum() / 2,
        "wasserstein_distance": np.abs(np.sort(predicted) - np.sort(rated)).mean(),
        "share_too_high": np.mean(errors > 0),
        "share_too_low": np.mean(errors < 0),
        "symmetry_index": np.sign(errors).mean(),
    }
    return {name: float(value) for name, value in found.items()}
