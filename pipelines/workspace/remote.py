"""The DVC remote, through which a data set reaches the workers of a shared deployment."""

from pipelines.processes import dvc
from siterisk.errors import SiteriskError
from siterisk.workspace import Workspace


def require_remote(workspace: Workspace) -> None:
    try:
        dvc(workspace.root, "config", "core.remote")
    except SiteriskError:
        raise SiteriskError(
            "With shared stores, workers fetch the data from DVC's remote. "
            "Name it with `dvc remote add --default shared s3://BUCKET/dvc`."
        ) from None


def push_data(workspace: Workspace, name: str) -> None:
    dvc(workspace.root, "push", f"data/{name}.dvc")
