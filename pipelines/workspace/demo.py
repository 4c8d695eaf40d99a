"""A workspace with a model of each kind, on simulated data."""

import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from pipelines.workspace.add import add_model
from pipelines.workspace.init import init_workspace
from siterisk.client import Client
from siterisk.errors import SiteriskError
from siterisk.kinds import KINDS
from siterisk.store.jobs import JobRequest
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores
from siterisk.tables.table import Table
from siterisk.workspace import Workspace
from siterisk.workspace.params import read_entries, read_models, write_model
from training.contract import Sample

_ASKED_ROWS = 12


def samples() -> dict[str, Sample]:
    return {kind: resolve_name(parts.sample)() for kind, parts in KINDS.items()}


def demo_workspace(folder: Path, by_kind: dict[str, Sample]) -> Workspace:
    """Makes what is missing, so that a second demo goes on where the first stopped."""
    exists = (folder / "params.yaml").exists()
    workspace = Workspace.around(folder) if exists else init_workspace(folder)
    files = workspace.root / "samples"  # kept, for trying the dashboard's uploads
    files.mkdir(exist_ok=True)
    for kind, sample in by_kind.items():
        if sample.name not in read_entries(workspace):
            file, attached = sample.write(files)
            add_model(workspace, sample.name, file, kind, sample.data, attached)
            settings = read_models(workspace, sample.name)[sample.name]
            settings.train = settings.train.model_copy(update=sample.train)
            write_model(workspace, sample.name, settings)
    return workspace


def go_on(stores: Stores, by_kind: dict[str, Sample], url: str, opens_browser: bool) -> None:
    """Queues all models but the first, and puts questions to each as it arrives."""
    queue = RetrainingQueue(stores)
    for sample in sorted(list(by_kind.values())[:0:-1], key=lambda one: one.is_slow):
        queue.request_job(JobRequest(model=sample.name, action="train"))
    waiting = {sample.name: sample for sample in by_kind.values()}
    threading.Thread(target=_ask, args=(waiting, url, opens_browser), daemon=True).start()


def _ask(waiting: dict[str, Sample], url: str, opens_browser: bool) -> None:
    """So that the overview and the review queue have something to show."""
    client = Client(url)
    while waiting:
        time.sleep(0.5)
        with suppress(SiteriskError):  # the service is still starting
            served = client.models()
            if opens_browser:
                opens_browser = False
                threading.Thread(target=webbrowser.open, args=(f"{url}/ui",), daemon=True).start()
            for sample in [waiting.pop(one["name"]) for one in served if one["name"] in waiting]:
                notes = sample.attached.get("notes")
                rows = Table(notes or sample.columns, 0).records()
                client.predict(sample.name, rows[:: len(rows) // _ASKED_ROWS + 1])
                if notes:
                    client.add_notes(sample.name, rows)
