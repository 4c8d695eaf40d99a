"""One handle on everything in the workspace's own database."""

from siterisk.store.database import Database
from siterisk.store.decisions import DecisionLog, Policies
from siterisk.store.intakes import Intakes
from siterisk.store.keys import Keys
from siterisk.store.labels import LabelStore
from siterisk.workspace import Workspace


class Stores:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.database = Database(workspace)
        self.labels = LabelStore(self.database)
        self.intakes = Intakes(self.database)
        self.decisions = DecisionLog(self.database)
        self.policies = Policies(self.database)
        self.keys = Keys(self.database)
