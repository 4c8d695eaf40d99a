"""Fits one network on one graph, with early stopping."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from siterisk.kinds.graph.features import GraphEncoder
from siterisk.runtime.arrays import Floats, Indices, Mask
from training.kinds.graph.cliques import Relation, sampling_order
from training.kinds.graph.network import GraphLayer, Network
from training.kinds.severity.base import Accidents

# Up to here every step takes the whole graph. Beyond, each takes a sample of this size.
MOST_NODES = 10_000
EPOCHS, PATIENCE = 300, 50
_CHECK_EVERY = 5
_STEPS_IF_SAMPLED = 5


@dataclass
class Batch:
    inputs: Tensor
    relations: list[Relation]
    truth: Tensor
    weights: Tensor  # zero for a node that only speaks

    def loss(self, network: Network) -> Tensor:
        logits = network(self.inputs, self.relations)
        losses = torch.nn.functional.cross_entropy(logits, self.truth, reduction="none")
        return losses @ self.weights / self.weights.sum()


class Graph:
    """Some of the accidents as nodes. Messages carry features only, never a label."""

    def __init__(self, accidents: Accidents, rows: Indices, linked: bool = True) -> None:
        assert isinstance(accidents.encoder, GraphEncoder)
        self.accidents, self.rows, self.encoder = accidents, rows, accidents.encoder
        self.groups = self.encoder.groups(accidents.encoded[rows])
        self.sizes: list[Tensor] = []
        for at, link in enumerate(self.encoder.links if linked else []):
            sizes = np.bincount(self.groups[:, at], minlength=len(link.groups) + 1)
            sizes[-1] = 0  # a missing value links nothing
            self.sizes.append(torch.from_numpy(sizes))

    def inputs(self, rows: Indices) -> Tensor:
        return torch.from_numpy(self.encoder.inputs(self.accidents.encoded[rows]))

    def relations(self, nodes: Indices, mean: bool) -> list[Relation]:
        groups = (torch.from_numpy(codes[nodes]) for codes in self.groups.T)
        return [Relation(*pair, mean) for pair in zip(groups, self.sizes, strict=False)]

    def batch(self, nodes: Indices, scored: Mask, mean: bool) -> Batch:
        rows = self.rows[nodes]
        weights = (self.accidents.weights[rows] * scored[nodes]).astype(np.float32)
        truth = torch.from_numpy(self.accidents.truth[rows])
        return Batch(
            self.inputs(rows), self.relations(nodes, mean), truth, torch.from_numpy(weights)
        )

    def batches(self, scored: Mask, mean: bool, seed: int) -> Iterator[Batch]:
        count, random = len(self.rows), np.random.default_rng(seed)
        if count <= MOST_NODES:
            yield from repeat(self.batch(np.arange(count), scored, mean))
        while True:
            order = sampling_order(self.groups[:, 0], random)
            for nodes in np.array_split(order, math.ceil(count / MOST_NODES)):
                yield self.batch(nodes, scored, mean)


@dataclass
class Fitted:
    network: Network
    stored: list[list[Tensor]]  # by layer and relation, what each group says to a newcomer
    validation_scores: Floats
    epochs: int

    @torch.no_grad()
    def scores(self, graph: Graph, rows: Indices) -> Floats:
        """For rows outside the graph."""
        groups = torch.from_numpy(graph.encoder.groups(graph.accidents.encoded[rows]))
        return self.network.attach(graph.inputs(rows), groups, self.stored).double().numpy()


def new_network(graph: Graph, params: dict[str, Any], seed: int) -> Network:
    return Network(graph.encoder.width, graph.accidents.classes, len(graph.sizes), params, seed)


def new_optimiser(network: Network, params: dict[str, Any], nodes: int) -> torch.optim.Optimizer:
    layers = [one for one in network.parameters() if one is not network.shortcut]
    groups: list[dict[str, Any]] = [
        {
            "params": [one for one in layers if one.ndim == 2],
            "weight_decay": params["weight_decay"],
        },
        {"params": [one for one in layers if one.ndim == 1]},
    ]
    if network.shortcut is not None:
        # It must settle before the deep layers begin to overfit.
        penalty = params["shortcut"] / nodes
        groups.append({"params": [network.shortcut], "weight_decay": penalty, "lr": 0.05})
    return torch.optim.Adam(groups, params["learning_rate"], fused=True)


def step(network: Network, optimiser: torch.optim.Optimizer, batch: Batch) -> None:
    optimiser.zero_grad()
    batch.loss(network).backward()
    optimiser.step()


def fit_network(
    graph: Graph, validation: Mask, params: dict[str, Any], seed: int, seconds: float = math.inf
) -> Fitted:
    """`validation` marks the nodes whose labels only tell when to stop."""
    deadline, mean = time.monotonic() + seconds, params["aggregation"] == "mean"
    is_whole = len(graph.rows) <= MOST_NODES
    network = new_network(graph, params, seed)
    optimiser, batches = (
        new_optimiser(network, params, len(graph.rows)),
        graph.batches(~validation, mean, seed),
    )
    checked = np.arange(len(graph.rows)) if is_whole else np.flatnonzero(validation)
    check = graph.batch(checked, validation, mean)
    best_loss, best_epoch, best_state = math.inf, 0, {}
    for epoch in range(_CHECK_EVERY, EPOCHS + 1, _CHECK_EVERY):
        network.train()
        for _ in range(_CHECK_EVERY * (1 if is_whole else _STEPS_IF_SAMPLED)):
            step(network, optimiser, next(batches))
        with torch.no_grad():
            loss = float(check.loss(network.eval()))
        if loss < best_loss:
            best_loss, best_epoch = loss, epoch
            best_state = {name: one.clone() for name, one in network.state_dict().items()}
        if epoch - best_epoch >= PATIENCE or time.monotonic() > deadline:
            break
    network.load_state_dict(best_state)
    network.dropout.free()
    return _settled(network, graph, validation, mean, epoch)


@torch.no_grad()
def _settled(network: Network, graph: Graph, validation: Mask, mean: bool, epochs: int) -> Fitted:
    """Passes the exact messages over the whole graph, a layer at a time to bound the memory."""
    starts = range(0, len(graph.rows), MOST_NODES)
    parts = [slice(start, start + MOST_NODES) for start in starts]
    relations, stored = graph.relations(np.arange(len(graph.rows)), mean), []
    state = torch.cat([network.first(graph.inputs(graph.rows[part])) for part in parts])
    for layer in network.graph_layers:
        assert isinstance(layer, GraphLayer)
        messages = torch.cat([layer.prepare(state[part]) for part in parts])
        stored.append([relation.for_newcomers(messages) for relation in relations])
        heard = [relation(messages) for relation in relations]
        for part in parts:
            state[part] = layer.combine(state[part], [one[part] for one in heard])
    scores = (
        network.finish(graph.inputs(graph.rows[validation]), state[torch.from_numpy(validation)])
        .double()
        .numpy()
    )
    return Fitted(network, stored, scores, epochs)
