"""A DVC project without git, in which a version's data and settings can be trained again."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from configobj import ConfigObj

from pipelines.processes import dvc
from pipelines.stages.lineage import locked_data, write_yaml
from pipelines.workspace.init import TEMPLATES
from siterisk.errors import SiteriskError
from siterisk.registry.versions import Version
from siterisk.workspace import Workspace

_NOT_RELATIVE = re.compile(r"~|\w+://")


@contextmanager
def scratch_of(workspace: Workspace, champion: Version) -> Iterator[Workspace]:
    """It shares the workspace's cache and remote. The caller holds the model's training lock."""
    runs = workspace.store("scratch", champion.name)
    shutil.rmtree(runs, ignore_errors=True)  # what a killed run left
    runs.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=runs, ignore_cleanup_errors=True) as folder:
        scratch = Workspace(Path(folder))
        _share_dvc_settings(workspace.root / ".dvc", scratch.root / ".dvc")
        shutil.copyfile(TEMPLATES / "dvc.yaml", scratch.root / "dvc.yaml")
        shutil.copyfile(champion.part("lineage") / "params.yaml", scratch.params)
        yield scratch


def _share_dvc_settings(home: Path, own: Path) -> None:
    """DVC's files name paths from their own folder. The user's global ones apply unasked."""
    config = ConfigObj(str(home / "config"), encoding="utf-8")
    config.merge(ConfigObj(str(home / "config.local"), encoding="utf-8"))
    for section in config.values():
        for key, value in section.items():
            if key.endswith(("dir", "url", "path", "_file", "keyfile")) and not _NOT_RELATIVE.match(
                value
            ):
                section[key] = str((home / value).resolve())
    config.merge({"core": {"no_scm": True, "site_cache_dir": str(own / "site")}})
    own.mkdir()
    (home / "cache").mkdir(exist_ok=True)
    (own / "cache").symlink_to(home / "cache")  # the default, where no setting names another
    config.filename = str(own / "config")
    config.write()


def check_out_data(scratch: Workspace, champion: Version) -> None:
    name = champion.name
    entry = locked_data(champion.part("lineage") / "dvc.lock", name)
    scratch.data(name).parent.mkdir()
    write_yaml(scratch.data(name).with_suffix(".dvc"), {"outs": [entry | {"path": name}]})
    for command in ("checkout", "pull"):
        with suppress(SiteriskError):
            dvc(scratch.root, command, f"data/{name}.dvc")
            return
    raise SiteriskError(
        f"The data of version {champion.number} ({entry['md5']}) is not in DVC's cache, and did "
        f"not come from its remote. `dvc push` it or add it again, then `siterisk retrain {name}`."
    )
