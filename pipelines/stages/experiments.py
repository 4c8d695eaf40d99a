"""The MLflow run of a training that DVC itself started. It registers no version."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from logging import getLogger
from pathlib import Path

from pipelines.release.runs import TrainingRun
from siterisk.bundle import Bundle
from siterisk.errors import SiteriskError
from siterisk.registry import open_registry
from siterisk.runtime.events import emit
from siterisk.workspace import Workspace

log = getLogger(__name__)


@contextmanager
def own_run(workspace: Workspace, name: str) -> Iterator[None]:
    # A queued experiment runs in a copy of the workspace, which has no stores.
    home = Workspace(Path(os.environ.get("DVC_ROOT", workspace.root)))
    experiment = os.environ.get("DVC_EXP_NAME")
    title = f"experiment {experiment}" if experiment else "dvc repro"
    with TrainingRun(open_registry(home), name, title) as run:
        with run.following_stages():
            try:
                yield
            except Exception as error:
                emit("error", message=str(error) or repr(error))
                raise
        try:
            settings = Bundle.open(workspace.bundle(name)).manifest.settings
            run.log_results(workspace.report(name), settings)
        except SiteriskError as error:
            log.warning("The training is done, but is not logged. %s", error)
