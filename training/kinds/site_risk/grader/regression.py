"""Logistic regression that starts from given logits and strays from them only so far."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from siterisk.runtime.arrays import Floats, sigmoid

_BIAS_SPREAD = 2.0


def least(objective: Callable[[Floats], tuple[float, Floats]], size: int) -> Floats:
    """The point with the least loss under a standard normal prior."""

    def penalised(point: Floats) -> tuple[float, Floats]:
        loss, gradient = objective(point)
        return loss + float(point @ point) / 2, gradient + point

    return minimize(
        penalised, np.zeros(size), jac=True, method="L-BFGS-B", options={"ftol": 1e-5}
    ).x


def ridge_logistic(
    inputs: Any, spreads: Floats | float, offsets: Floats, truth: Any, weights: Floats
) -> Floats:
    """A weight for each input, and last the bias. `spreads` says how far each may stray."""
    scales = np.append(np.broadcast_to(spreads, inputs.shape[1]), _BIAS_SPREAD)

    def objective(point: Floats) -> tuple[float, Floats]:
        fitted = scales * point
        logits = offsets + inputs @ fitted[:-1] + fitted[-1]
        errors = weights * (sigmoid(logits) - truth)
        loss = weights @ (np.logaddexp(0, logits) - truth * logits)
        return float(loss), scales * np.append(inputs.T @ errors, errors.sum())

    return scales * least(objective, len(scales))
