"""Runs an exported contender: trees from ONNX, the others from safetensors arrays."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siterisk.kinds.severity.features import Matrix
from siterisk.runtime.arrays import Floats
from siterisk.runtime.onnx import onnx_session

Arrays = Mapping[str, NDArray[Any]]
Scorer = Callable[[Matrix], Floats]


def log_of_shares(shares: Floats) -> Floats:
    """Votes as scores. The offset keeps a class with no vote possible."""
    return np.log(shares + 0.005)


def open_scorer(path: Path, gives_shares: bool) -> Scorer:
    if path.suffix == ".onnx":
        raw = _onnx_scorer(path)
    else:
        from safetensors.numpy import load_file

        raw = array_scorer(load_file(path))
    return (lambda inputs: log_of_shares(raw(inputs))) if gives_shares else raw


def _onnx_scorer(path: Path) -> Scorer:
    session = onnx_session(path)
    return lambda inputs: session.run(None, {"inputs": inputs})[0].astype(float)


def array_scorer(arrays: Arrays) -> Scorer:
    if "points" in arrays:
        arrays = {**arrays, "lengths": (arrays["points"] ** 2).sum(axis=1)}

    def score(inputs: Matrix) -> Floats:
        points = inputs.astype(float)
        if "projection" in arrays:
            points = (points - arrays["centre"]) @ arrays["projection"]
        if "votes" in arrays:
            return _neighbour_shares(points, arrays)
        if "gamma" in arrays:
            points = _squared_distances(points, arrays)
            np.exp(np.multiply(points, -arrays["gamma"], out=points), out=points)
        scores = points @ arrays["weights"] + arrays["bias"]
        return scores + points**2 @ arrays["squares"] if "squares" in arrays else scores

    return score


def _squared_distances(points: Floats, arrays: Arrays) -> Floats:
    distances = (-2 * points) @ arrays["points"].T
    distances += arrays["lengths"]
    distances += (points * points).sum(axis=1, keepdims=True)
    return distances


def _neighbour_shares(points: Floats, arrays: Arrays) -> Floats:
    """Every neighbour tied with the last one votes, so row order cannot change the answer."""
    distances = _squared_distances(points, arrays)
    last = min(int(arrays["neighbours"][0]), distances.shape[1]) - 1
    reach = np.partition(distances, last, axis=1)[:, last, None]
    votes = (distances <= reach + 1e-6) @ arrays["votes"]
    return votes / votes.sum(axis=1, keepdims=True)
