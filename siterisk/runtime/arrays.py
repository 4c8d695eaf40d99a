"""The array types and the sums on probabilities that every kind uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def log_losses(probabilities: Floats, truth: Indices) -> Floats:
    return -np.log(np.maximum(probabilities[np.arange(len(truth)), truth], 1e-15))


def last_class_losses(probabilities: Floats, truth: Indices) -> Floats:
    """The log loss of "the last class, or another", which is proper on all rows."""
    last = probabilities[:, -1]
    is_last = (truth == probabilities.shape[1] - 1).astype(np.intp)
    return log_losses(np.stack([1 - last, last], axis=1), is_last)


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def wilson_interval(share: Any, count: Any, z: float) -> tuple[Any, Any]:
    """Around a share of so many, at `z` standard errors. It holds near 0 and 1 too."""
    margin = z * np.sqrt(share * np.maximum(1 - share, 0) / count + z**2 / (4 * count**2))
    middle, scale = share + z**2 / (2 * count), 1 + z**2 / count
    return (middle - margin) / scale, (middle + margin) / scale
