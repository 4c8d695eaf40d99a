"""One handle on everything in the database, and on the locks of those who share it."""

from contextlib import AbstractContextManager

from siterisk.runtime.deployment import database_url
from siterisk.store.database import Database
from siterisk.store.decisions import DecisionLog, Policies
from siterisk.store.keys import Keys
from siterisk.store.labels.counts import LabelCounts
from siterisk.store.labels.log import LabelStore
from siterisk.store.labels.rulings import Rulings
from siterisk.store.labels.taken import TakenLabels
from siterisk.store.locks import advisory_lock
from siterisk.store.monitor_counts import MonitorCounts
from siterisk.store.notes.records import NoteRecords
from siterisk.store.notes.sites import Sites
from siterisk.store.notes.uploads import NoteUploads
from siterisk.store.served import ServedLog
from siterisk.store.uploads import Uploads
from siterisk.workspace import Workspace, patiently


class Stores:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        with workspace.lock("database"):  # two cannot turn a new file's log on at once
            self.database = Database(database_url() or workspace.store("siterisk.db"))
        self.is_shared = self.database.is_shared
        self.labels = LabelStore(self.database)
        self.label_counts = LabelCounts(self.database)
        self.rulings = Rulings(self.database)
        self.taken_labels = TakenLabels(self.database)
        self.decisions = DecisionLog(self.database)
        self.policies = Policies(self.database)
        self.keys = Keys(self.database)
        self.served = ServedLog(self.database)
        self.notes = NoteRecords(self.database)
        self.note_uploads = NoteUploads(self.database)
        self.sites = Sites(self.database)
        self.uploads = Uploads(self.database)
        self.monitor_counts = MonitorCounts(self.database)

    def try_lock(
        self, name: str, wait: bool = False, vital: bool = False
    ) -> AbstractContextManager[bool]:
        if self.is_shared:
            return advisory_lock(self.database, name, wait, vital)
        return self.workspace.try_lock(name, wait)

    def lock(
        self, name: str, waiting_for: str | None = None, vital: bool = False
    ) -> AbstractContextManager[None]:
        """Work under a vital lock must never go on without it."""
        return patiently(lambda wait: self.try_lock(name, wait, vital), waiting_for)
