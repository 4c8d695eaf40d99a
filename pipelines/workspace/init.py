"""Makes a new workspace."""

import shutil
from pathlib import Path

from pipelines.processes import dvc, git
from siterisk.errors import SiteriskError
from siterisk.workspace import Workspace

TEMPLATES = Path(__file__).with_name("templates")
_FILES = {"dvc-config": ".dvc/config", "dvc.yaml": "dvc.yaml", "params.yaml": "params.yaml"}


def init_workspace(folder: Path, remote: str | None = None) -> Workspace:
    folder = folder.resolve()
    for name in ("params.yaml", "dvc.yaml", ".dvc"):
        if (folder / name).exists():
            raise SiteriskError(f"{folder} already holds {name}. Use it, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    is_new_repository = not (folder / ".git").exists()
    if is_new_repository:
        git(folder, "init")
    dvc(folder, "init")
    for template, name in _FILES.items():
        shutil.copyfile(TEMPLATES / template, folder / name)
    if remote:
        dvc(folder, "remote", "add", "--default", "--", "shared", remote)
    ignore_files = [".gitignore", ".dvcignore"]
    for name in ignore_files:
        with (folder / name).open("a") as file:
            file.write("\n/.siterisk/\n/dvc_plots/\n")
    git(folder, "add", *_FILES.values(), *ignore_files)
    if is_new_repository:
        # DVC's experiments and diffs need a commit to start from.
        commit = ("commit", "--message", "Start a siterisk workspace")
        if git(folder, *commit) is None:
            git(folder, "-c", "user.name=siterisk", "-c", "user.email=siterisk@localhost", *commit)
    return Workspace(folder)
