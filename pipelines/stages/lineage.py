"""What a version was made from, read from the workspace in which DVC made it."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pipelines.processes import git
from pipelines.stages.snapshots import labels_hash, read_labels
from siterisk.bundle import Bundle
from siterisk.registry.versions import Lineage
from siterisk.workspace import Workspace


def _locked_stages(lock_file: Path, name: str) -> dict[str, Any]:
    lock = YAML(typ="safe").load(lock_file)
    own = {key: stage for key, stage in lock["stages"].items() if key.endswith(f"@{name}")}
    return lock | {"stages": own}


def locked_data(lock_file: Path, name: str) -> dict[str, Any]:
    """DVC's entry for the data set: its hash and size."""
    dependencies = _locked_stages(lock_file, name)["stages"][f"prepare@{name}"]["deps"]
    return next(entry for entry in dependencies if entry["path"] == f"data/{name}")


def lineage_of(workspace: Workspace, name: str) -> Lineage:
    bundle, snapshot = Bundle.open(workspace.bundle(name)), workspace.snapshot(name)
    settings = json.dumps(bundle.manifest.settings, sort_keys=True)
    return Lineage(
        data_hash=locked_data(workspace.root / "dvc.lock", name)["md5"],
        settings_hash=sha256(settings.encode()).hexdigest(),
        labels_hash=labels_hash(snapshot),
        label_count=len(read_labels(snapshot)),
        bundle_hash=bundle.digest,
        bundle_format=bundle.manifest.format_version,
    )


def git_state(workspace: Workspace, name: str) -> dict[str, Any]:
    inputs = ("params.yaml", "dvc.yaml", f"data/{name}.dvc")
    return {
        "commit": git(workspace.root, "rev-parse", "HEAD"),
        "uncommitted_changes": bool(git(workspace.root, "status", "--porcelain", *inputs)),
    }


def write_lineage(workspace: Workspace, bundle: Bundle, folder: Path) -> None:
    """The files from which a worker can train this version again, with no checkout."""
    name = bundle.manifest.model
    folder.mkdir()
    write_yaml(folder / "params.yaml", {"models": {name: bundle.manifest.settings}})
    write_yaml(folder / "dvc.lock", _locked_stages(workspace.root / "dvc.lock", name))
    ids = [label["id"] for label in read_labels(workspace.snapshot(name))]
    (folder / "labels.json").write_text(json.dumps(ids))


def write_yaml(path: Path, content: dict[str, Any]) -> None:
    YAML().dump(content, path)
