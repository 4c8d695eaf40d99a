"""siterisk's Python interface, in the shape of the peers."""

from peer import Peer

import siterisk
from siterisk.workspace import Workspace
from siterisk.workspace.params import read_entries


class Siterisk(Peer):
    def load(self) -> None:
        self.model = siterisk.load(next(iter(read_entries(Workspace.around()))))
        self.predict, self.explain = self.model.predict, self.model.explain

    def scores(self, batch):
        found = self.model.match(batch) if "grade" in batch else self.predict(batch)
        shares = found.filter(like="probability_")
        return (
            shares.rename(columns=lambda one: one.removeprefix("probability_"))
            if shares.size
            else found
        )
