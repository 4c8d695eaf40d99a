"""The two-stage network, on NumPy arrays or torch tensors alike.

No weight is negative and every activation rises, so no adversity can lower an output. Barriers have
hidden units of their own, which alone give the mitigation and never reach the initial risk.
"""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import numpy as np

NETWORK = "network.safetensors"
LEVELS = ["low", "medium", "high", "critical"]
_CORNER = 25  # how sharply the outputs level off at 0 and 1


def forward(weights: Mapping[str, Any], adversities: Any, library: Any = np) -> tuple[Any, Any]:
    """The initial risk and the lack of mitigation; then likelihood and severity."""
    middle = adversities - weights["centre"]
    for layer in "123":
        # A sigmoid, less a half.
        middle = library.tanh((middle @ weights[f"w{layer}"] + weights[f"b{layer}"]) / 2) / 2
    line = _CORNER * (middle @ weights["w4"] + weights["b4"])
    outputs = library.log1p(library.exp(line)) - library.log1p(library.exp(line - _CORNER))
    return middle + 0.5, outputs / _CORNER


def risk_of(weights: Mapping[str, Any], adversities: Any) -> Any:
    return forward(weights, adversities)[1].prod(axis=-1)


def level_of(risk: float) -> str:
    """Each band is a quarter, and includes its upper end."""
    return LEVELS[bisect_left((0.25, 0.5, 0.75), risk)]
