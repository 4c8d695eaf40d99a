"""Two layers of PyTorch Geometric's GraphSAGE, on an edge for each pair that shares a link."""

import numpy as np
import pandas as pd
import torch
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from table_peers import TablePeer
from torch.nn import functional
from torch_geometric.nn import SAGEConv

HIDDEN, MOST_EPOCHS, PATIENCE = 32, 300, 20


class Pyg(TablePeer):
    def _edges(self, table: pd.DataFrame) -> torch.Tensor:
        """From the training rows to these. A blank links nothing."""
        own = pd.DataFrame({"link": table[self.roles["link"]].to_numpy(), "to": range(len(table))})
        pairs = self.nodes.merge(own, on="link")
        return torch.tensor(pairs[["node", "to"]].to_numpy().T)

    def _scores(self, table_inputs: torch.Tensor, edges: torch.Tensor, stored=None):
        first, *layers, last = self.layers
        state, states = first(table_inputs).relu(), []
        for at, layer in enumerate(layers):
            states.append(state := functional.dropout(state, 0.2, self.layers.training))
            state = layer((stored[at], state) if stored else state, edges).relu()
        return last(state), states

    def _tensor(self, table: pd.DataFrame) -> torch.Tensor:
        return torch.tensor(self.encoder.transform(self.inputs(table)), dtype=torch.float32)

    def fit(self, table: pd.DataFrame) -> None:
        torch.manual_seed(0)
        self.encoder = make_column_transformer(
            (StandardScaler(), make_column_selector(dtype_include="number")),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        ).fit(self.inputs(table))
        nodes = pd.DataFrame({"link": table[self.roles["link"]], "node": range(len(table))})
        self.nodes = nodes[nodes.link.str.strip() != ""]
        codes, self.classes = pd.factorize(table[self.roles["target"]])
        inputs, edges, truth = self._tensor(table), self._edges(table), torch.tensor(codes)
        held = torch.from_numpy(np.random.default_rng(0).random(len(table)) < 0.15)
        convolutions = (SAGEConv(HIDDEN, HIDDEN) for _ in range(2))
        ends = torch.nn.Linear(inputs.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, len(self.classes))
        self.layers = torch.nn.ModuleList([ends[0], *convolutions, ends[1]])
        optimiser, best = (
            torch.optim.Adam(self.layers.parameters(), 0.01, weight_decay=0.005),
            (9, 0),
        )
        for epoch in range(MOST_EPOCHS):
            self.layers.train()
            optimiser.zero_grad()
            functional.cross_entropy(self._scores(inputs, edges)[0][~held], truth[~held]).backward()
            optimiser.step()
            with torch.no_grad():
                self.layers.eval()
                scores, states = self._scores(inputs, edges)
            if (loss := float(functional.cross_entropy(scores[held], truth[held]))) < best[0]:
                best, self.stored = (loss, epoch), states
                weights = {name: one.clone() for name, one in self.layers.state_dict().items()}
            elif epoch > best[1] + PATIENCE:
                break
        self.layers.load_state_dict(weights)

    @torch.no_grad()
    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """From the training rows' stored states, so that the whole graph is not run again."""
        scores, _ = self._scores(self._tensor(table), self._edges(table), self.stored)
        return pd.DataFrame(scores.softmax(1).numpy(), columns=self.classes)
