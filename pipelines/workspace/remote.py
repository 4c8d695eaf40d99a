"""The DVC remote, through which a data set reaches the workers of a shared deployment."""

from typing import Any

from pipelines.processes import dvc
from siterisk.errors import SiteriskError
from siterisk.workspace import Workspace


def dvc_settings(workspace: Workspace) -> dict[str, Any]:
    """Its cache and its default remote, with paths made absolute."""
    from dvc.config import Config

    home = workspace.root / ".dvc"
    config = Config(str(home))
    name = config["core"].get("remote")
    remote = config["remote"].get(name)
    return {
        "cache": config["cache"].get("dir", str(home / "cache")),
        "remote": remote and {key: value for key, value in remote.items() if value is not None},
    }


def require_remote(workspace: Workspace) -> None:
    if not dvc_settings(workspace)["remote"]:
        raise SiteriskError(
            "With shared stores, workers fetch the data from DVC's remote. "
            "Name it with `dvc remote add --default shared s3://BUCKET/dvc`."
        )


def push_data(workspace: Workspace, name: str) -> None:
    dvc(workspace.root, "push", f"data/{name}.dvc")
