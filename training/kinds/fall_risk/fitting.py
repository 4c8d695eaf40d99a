"""The two phases in torch: pretraining on simulated scenarios, and calibration on ratings."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from siterisk.kinds.fall_risk.factors import Factors
from siterisk.kinds.fall_risk.network import forward
from siterisk.runtime.arrays import Floats

Weights = dict[str, Floats]
_SIMULATED = 1_000
_UNITS = [(12, 4), (6, 2), (1, 1)]  # in each layer: for the initial risk, and for the mitigation
_SCATTER = 0.04  # of ratings


def simulated_outputs(factors: Factors, adversities: Floats) -> tuple[Floats, Floats]:
    """What the directions alone imply. Groups count alike, and hazards add up as chances do."""
    hazards, barriers = factors.having("hazard"), factors.having("barrier")
    members = [factors.groups == group for group in np.unique(factors.groups)]
    groups = np.transpose(
        [
            1 - (1 - adversities[:, own]).prod(axis=1)
            if hazards[own].any()
            else adversities[:, own].mean(axis=1)
            for own in members
        ]
    )
    protects = np.array([barriers[own].any() for own in members])
    middle = np.stack([groups[:, ~protects].mean(axis=1), groups[:, protects].mean(axis=1)], axis=1)
    return middle, groups.mean(axis=1, keepdims=True).repeat(2, axis=1)


def _surprise(distances: Tensor) -> Tensor:
    """Under Student's t. One wild rating pulls little, yet many alike can move a weight far."""
    return 2 * torch.log1p(distances.square() / 3)


def _minimise(
    loss: Callable[[dict[str, Tensor]], Tensor], start: Weights, steps: int
) -> dict[str, Tensor]:
    sizes = [one.size for one in start.values()]

    def unpacked(flat: Tensor) -> dict[str, Tensor]:
        return {
            name: part.view(start[name].shape)
            for name, part in zip(start, flat.split(sizes), strict=True)
        }

    def objective(point: Floats) -> tuple[float, Floats]:
        flat = torch.tensor(point, requires_grad=True)
        value = loss(unpacked(flat))
        return value.item(), torch.autograd.grad(value, flat)[0].numpy()

    point = np.concatenate([one.ravel() for one in start.values()])
    options = {"maxiter": steps, "ftol": 1e-7}
    found = minimize(objective, point, jac=True, method="L-BFGS-B", options=options)
    return unpacked(torch.from_numpy(found.x))


def pretrain(factors: Factors, seed: int) -> Weights:
    random = np.random.default_rng(seed)
    scenarios = factors.simulate(_SIMULATED, random)
    inputs, targets = (
        torch.from_numpy(scenarios),
        list(map(torch.from_numpy, simulated_outputs(factors, scenarios))),
    )
    masks, start, sides = {}, {}, factors.having("barrier")
    for layer, units in enumerate(_UNITS, 1):
        own = np.repeat([False, True], units)
        masks[f"w{layer}"], sides = sides[:, None] == own, own
        fan_in = masks[f"w{layer}"].sum(axis=0)
        start[f"w{layer}"] = np.log(4 / fan_in) + random.normal(0, 0.3, masks[f"w{layer}"].shape)
        start[f"b{layer}"] = random.normal(0, 0.3, (1, len(own)))
    masks["w4"] = np.ones((2, 2), bool)
    start |= {"w4": np.log(np.full((2, 2), 0.5)), "b4": np.full((1, 2), 0.5)}

    def weights_of(free: dict[str, Tensor]) -> dict[str, Tensor]:
        positive = {
            name: free[name].clamp(max=3).exp() * torch.from_numpy(mask)
            for name, mask in masks.items()
        }
        return free | positive | {"centre": inputs.mean(0)}

    def loss(free: dict[str, Tensor]) -> Tensor:
        pairs = zip(forward(weights_of(free), inputs, torch), targets, strict=True)
        return torch.stack([(found - wanted).square().sum() for found, wanted in pairs]).sum()

    return {
        name: one.numpy().copy() for name, one in weights_of(_minimise(loss, start, 2_000)).items()
    }


def calibrate(
    pretrained: Weights,
    factors: Factors,
    params: dict[str, Any],
    adversities: Floats,
    ratings: Floats,
    counts: Floats,
) -> Weights:
    """One network for each row of `counts`, which says how much each rating counts in it.

    Weights are only ever multiplied by positive numbers, so they keep their signs and their gaps.
    """
    base = {name: torch.from_numpy(one) for name, one in pretrained.items()}
    inputs, wanted, shares = map(torch.from_numpy, (adversities, ratings, counts))
    shapes = {name: one.shape for name, one in pretrained.items() if name != "centre"}
    shapes |= {
        "group": (factors.groups.max() + 1, 1),
        "factor": (len(factors.groups), 1),
        "level": (1, 1),
        "slope": (1, 1),
    }

    def weights_of(free: dict[str, Tensor]) -> dict[str, Tensor]:
        """Each free number is a change, in units of how far that part may stray."""
        changes = {name: params["each_weight"] * free[name] for name in base if name != "centre"}
        by_factor = params["each_group"] * (free["group"][:, factors.groups] + free["factor"])
        changes["w1"] = changes["w1"] + by_factor
        changes["w4"] = changes["w4"] + params["each_group"] * free["slope"]
        changes["b4"] = 0.03 * free["level"] + 0.02 * free["b4"]
        return base | {
            name: base[name] * change.clamp(max=2).exp() if name[0] == "w" else base[name] + change
            for name, change in changes.items()
        }

    def loss(free: dict[str, Tensor]) -> Tensor:
        errors = (forward(weights_of(free), inputs, torch)[1] - wanted) / _SCATTER
        # A rating's two values err together, so they count as one.
        misfit = (shares * _surprise(errors).mean(-1)).sum()
        return misfit + sum(_surprise(change).sum() for change in free.values())

    start: Weights = {name: np.zeros((len(counts), *shape)) for name, shape in shapes.items()}
    found = weights_of(_minimise(loss, start, 150))
    return {name: one.numpy().copy() for name, one in found.items()}
