"""Message passing without edges.

Accidents that share a value form a clique, so the sum over a node's neighbours is its group's
sum less its own message.
"""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.nn.aggr import SumAggregation

from siterisk.runtime.arrays import Indices

_RUN = 32
_sum_by_group = SumAggregation()


class Relation:
    """One link column over some nodes. `sizes` has the whole graph's groups, then a zero."""

    def __init__(self, group: Tensor, sizes: Tensor, mean: bool) -> None:
        self.group, self._sizes, self._mean = group, sizes, mean
        present = (torch.bincount(group, minlength=len(sizes)) - 1)[group]
        neighbours = (sizes[group] - 1).clamp(min=0)
        # Where the nodes are a sample, those present stand in for all the neighbours.
        total = neighbours.clamp(max=1) if mean else neighbours
        self._scale = (total * (present > 0) / present.clamp(min=1)).float()[:, None]

    def sums(self, messages: Tensor) -> Tensor:
        return _sum_by_group(messages, self.group, dim_size=len(self._sizes))

    def __call__(self, messages: Tensor) -> Tensor:
        """What each node hears from the others of its group."""
        return (self.sums(messages).index_select(0, self.group) - messages) * self._scale

    def for_newcomers(self, messages: Tensor) -> Tensor:
        """What a new node would hear in each group. It sends nothing, so it changes no one."""
        sizes = self._sizes[:, None]
        return self.sums(messages) * (sizes > 0) / (sizes.clamp(min=1) if self._mean else 1)


def sampling_order(group: Indices, random: np.random.Generator) -> Indices:
    """A shuffle that moves a group's nodes in runs, so that in any slice they have neighbours."""
    by_group = np.lexsort((random.random(len(group)), group))
    place_of_run = random.permutation(len(group) // _RUN + 1)
    return by_group[np.argsort(place_of_run[np.arange(len(group)) // _RUN], kind="stable")]
