"""DVC's two stages. They read and write only what `dvc.yaml` declares, and a resumable study."""

import shutil
from hashlib import file_digest, sha256
from pathlib import Path

from pipelines.stages.snapshots import PARENT, read_labels
from siterisk.errors import SiteriskError
from siterisk.settings import ModelSettings
from siterisk.workspace import Workspace
from siterisk.workspace.params import read_models


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if not path.name.startswith((".", "~$")))


def attached_files(workspace: Workspace, name: str) -> dict[str, list[Path]]:
    """A data set's further files lie in a folder named after the option that brought them."""
    return {path.name: _entries(path) for path in _entries(workspace.data(name)) if path.is_dir()}


def data_file(workspace: Workspace, name: str) -> Path | None:
    """None where the data set has only further files."""
    folder = workspace.data(name)
    files = [path for path in _entries(folder) if not path.is_dir()]
    if len(files) == 1:
        return files[0]
    if not files and _entries(folder):
        return None
    if not files and folder.with_suffix(".dvc").exists():
        raise SiteriskError(f"data/{name} is missing. Run `dvc checkout`, or `dvc pull`.")
    raise SiteriskError(f"data/{name} must hold one file. Run `siterisk add {name} FILE`.")


def prepare_stage(workspace: Workspace, name: str) -> None:
    from training.data.preparation import prepare

    settings = read_models(workspace, name)[name]
    labels = read_labels(workspace.snapshot(name))
    prepared = prepare(
        data_file(workspace, name), settings, labels, attached_files(workspace, name)
    )
    prepared.save(workspace.prepared(name))


def train_stage(workspace: Workspace, name: str) -> None:
    from siterisk.bundle import Bundle
    from training.bundling import train_bundle
    from training.data.preparation import Prepared

    settings = read_models(workspace, name)[name]
    prepared = Prepared.load(workspace.prepared(name))
    parent = workspace.snapshot(name) / PARENT
    study = _study(workspace, name, settings)
    setup = prepared.setup(
        workspace.bundle(name), study, Bundle.open(parent) if parent.exists() else None
    )
    train_bundle(name, settings, prepared, setup, workspace.report(name))


def _study(workspace: Workspace, name: str, settings: ModelSettings) -> Path:
    """A folder named by the inputs, so that only the same search resumes from it."""
    inputs = sha256(settings.model_dump_json(exclude={"policy"}).encode())
    for path in sorted(workspace.prepared(name).iterdir()):
        with path.open("rb") as file:
            inputs.update(file_digest(file, "sha256").digest())
    study = workspace.store("studies", name, inputs.hexdigest()[:16])
    for stale in set(study.parent.iterdir()) - {study}:
        shutil.rmtree(stale)
    return study
