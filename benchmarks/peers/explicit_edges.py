"""PyTorch Geometric's own message passing, over the edges that siterisk never builds."""

import torch
from torch_geometric.nn import MessagePassing


class ExplicitEdges(MessagePassing):
    """Stands where a `Relation` does. Nodes of the group `unlinked` get no edge."""

    def __init__(self, group: torch.Tensor, unlinked: int, aggregation: str) -> None:
        super().__init__(aggr=aggregation)
        linked = (group[:, None] == group) & (group != unlinked)
        self.edge_index = linked.fill_diagonal_(False).nonzero().T.contiguous()

    def forward(self, messages: torch.Tensor) -> torch.Tensor:
        return self.propagate(self.edge_index, x=messages)
