"""A DVC project without git, in which a version's data and settings can be trained again."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from dvc.config import Config

from pipelines.processes import dvc
from pipelines.stages.lineage import locked_data, write_yaml
from pipelines.workspace.init import TEMPLATES
from pipelines.workspace.remote import dvc_settings
from siterisk.errors import SiteriskError
from siterisk.registry.versions import Version
from siterisk.workspace import Workspace


@contextmanager
def scratch_of(workspace: Workspace, champion: Version) -> Iterator[Workspace]:
    """It shares the workspace's cache and remote. The caller holds the model's training lock."""
    runs = workspace.store("scratch", champion.name)
    shutil.rmtree(runs, ignore_errors=True)  # what a killed run left
    runs.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=runs, ignore_cleanup_errors=True) as folder:
        scratch, settings = Workspace(Path(folder)), dvc_settings(workspace)
        own = scratch.root / ".dvc"
        own.mkdir()
        with Config(str(own)).edit() as config:
            config["core"] = {
                "no_scm": True,
                "check_update": False,
                "site_cache_dir": str(own / "site"),
            }
            config["cache"] = {"dir": settings["cache"]}
            if settings["remote"]:
                config["core"]["remote"] = "shared"
                config["remote"] = {"shared": settings["remote"]}
        shutil.copyfile(TEMPLATES / "dvc.yaml", scratch.root / "dvc.yaml")
        shutil.copyfile(champion.part("lineage") / "params.yaml", scratch.params)
        yield scratch


def check_out_data(scratch: Workspace, champion: Version) -> None:
    name = champion.name
    entry = locked_data(champion.part("lineage") / "dvc.lock", name)
    scratch.data(name).parent.mkdir()
    write_yaml(scratch.data(name).with_suffix(".dvc"), {"outs": [entry | {"path": name}]})
    for command in ("checkout", "pull"):
        with suppress(SiteriskError):
            return dvc(scratch.root, command, f"data/{name}.dvc")
    raise SiteriskError(
        f"The data of version {champion.number} ({entry['md5']}) is not in DVC's cache, and did "
        f"not come from its remote. `dvc push` it or add it again, then `siterisk retrain {name}`."
    )
