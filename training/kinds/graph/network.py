"""The two networks of "Construction Safety Risk Model with Construction Accident Network"."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Hearing = Callable[[Tensor], Tensor]  # from every node's message to what each node hears


class Dropout:
    """Cuts its masks from one seeded strip: drawing each afresh would double an epoch's time."""

    def __init__(self, rate: float, seed: int) -> None:
        self._rate, self._random, self._strip = rate, np.random.default_rng(seed), torch.empty(0)

    def free(self) -> None:
        self._strip = torch.empty(0)

    def __call__(self, values: Tensor) -> Tensor:
        size = values.numel()
        if len(self._strip) < 2 * size:
            kept = self._random.random(2 * size, np.float32) >= self._rate
            self._strip = torch.from_numpy(kept / np.float32(1 - self._rate))
        start = int(self._random.integers(len(self._strip) - size))
        return values * self._strip[start : start + size].view_as(values)


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, dropout: Dropout, normalise: bool) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(inputs, eps=1e-3, momentum=0.3) if normalise else None
        self.dropout, self.dense = dropout, nn.Linear(inputs, outputs)

    def forward(self, values: Tensor) -> Tensor:
        values = self.norm(values) if self.norm else values
        return nn.functional.gelu(self.dense(self.dropout(values) if self.training else values))


class GraphLayer(nn.Module):
    def __init__(self, prepare: nn.Module, update: nn.Module) -> None:
        super().__init__()
        self.prepare, self.update = prepare, update

    def combine(self, state: Tensor, heard: Sequence[Tensor]) -> Tensor:
        return state + self.update(torch.cat([state, *heard], dim=1))

    def forward(self, state: Tensor, relations: Sequence[Hearing]) -> Tensor:
        messages = self.prepare(state)
        return self.combine(state, [hear(messages) for hear in relations])


class Network(nn.Module):
    """With relations, the graph network. With none, the paper's feed-forward benchmark."""

    def __init__(
        self, inputs: int, classes: int, relations: int, params: dict[str, Any], seed: int
    ) -> None:
        super().__init__()
        hidden = params["hidden"]
        dropout = self.dropout = Dropout(params["dropout"], seed)

        def block(width: int, normalise: bool = True) -> nn.Sequential:
            first = Layer(width, hidden, dropout, normalise)
            return nn.Sequential(first, Layer(hidden, hidden, dropout, normalise=True))

        self.first = block(inputs, params["normalise_inputs"])
        self.graph_layers = nn.ModuleList(
            GraphLayer(block(hidden), block((1 + relations) * hidden))
            for _ in range(2 if relations else 0)
        )
        self.plain_layers = nn.ModuleList(block(hidden) for _ in range(0 if relations else 4))
        self.last = block(hidden) if relations else nn.Sequential()
        self.output = nn.Linear(hidden, classes)
        # Its own generator, because networks are made on several threads at once.
        generator = torch.Generator().manual_seed(seed)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight, generator=generator)
                nn.init.zeros_(module.bias)
        # One more skip connection, from the inputs straight to the scores. It starts silent.
        self.shortcut = nn.Parameter(torch.zeros(inputs, classes)) if params["shortcut"] else None
        if params["shortcut"]:
            nn.init.zeros_(self.output.weight)

    def forward(self, inputs: Tensor, relations: Sequence[Hearing]) -> Tensor:
        state = self.first(inputs)
        for layer in self.graph_layers:
            state = layer(state, relations)
        return self.finish(inputs, state)

    def finish(self, inputs: Tensor, state: Tensor) -> Tensor:
        for block in self.plain_layers:
            state = state + block(state)
        scores = self.output(self.last(state))
        return scores if self.shortcut is None else scores + inputs @ self.shortcut

    def attach(self, inputs: Tensor, groups: Tensor, stored: list[list[Tensor]]) -> Tensor:
        """Scores for new nodes. `stored` has, by layer and relation, what each group says."""
        state = self.first(inputs)
        for layer, tables in zip(self.graph_layers, stored, strict=True):
            assert isinstance(layer, GraphLayer)
            state = layer.combine(state, [one[groups[:, at]] for at, one in enumerate(tables)])
        return self.finish(inputs, state)
