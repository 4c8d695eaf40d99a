"""Adds a model and its data set to a workspace, or gives a model newer data or other roles."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pipelines.processes import dvc
from pipelines.stages.commands import attached_files, data_file
from pipelines.stages.snapshots import LABELS, write_labels
from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.kinds import kind_names, model_settings
from siterisk.settings import ModelSettings
from siterisk.tables.reading import read_chunks
from siterisk.workspace import Workspace, check_model_name
from siterisk.workspace.params import read_entries, write_model
from training.contract import trainer_for
from training.data.preparation import Prepared, prepare, with_shipped

Files = dict[str, list[Path]]


def add_model(
    workspace: Workspace,
    name: str,
    file: Path | None,
    kind: str | None,
    roles: dict[str, Any],
    attached: Files | None = None,
) -> Prepared:
    """Changes nothing until the file has been read and understood."""
    check_model_name(name)
    with workspace.lock("dvc", waiting_for="another siterisk command"):
        source = file or (data_file(workspace, name) if workspace.data(name).exists() else None)
        settings = _settings(read_entries(workspace), name, kind, roles, source)
        further = attached_files(workspace, name) | (attached or {})
        prepared = prepare(source, settings, [], further)
        if file or attached or not workspace.data(name).exists():
            # With copies of what is shipped, for the user to edit and DVC to version.
            _track(workspace, name, source, with_shipped(trainer_for(settings), further))
        write_model(workspace, name, settings)
    return prepared


def _settings(
    entries: dict[str, Any], name: str, kind: str | None, roles: dict[str, Any], file: Path | None
) -> ModelSettings:
    for other in entries:
        if other != name and other.casefold() == name.casefold():
            raise SiteriskError(f"There is a model {quoted(other)}. Use that spelling, or another.")
    if name not in entries:
        if kind is None:
            raise SiteriskError(f"A new model needs `--kind`. {suggest('', kind_names())}")
        return _checked({"kind": kind, "data": roles})
    earlier = model_settings(entries[name], f"params.yaml: models.{name}")
    if kind not in (None, earlier.kind):
        raise SiteriskError(f"{name} is a {earlier.kind} model. Give the new one another name.")
    entry = earlier.model_dump()
    if file and file.suffix.lower() == ".csv":
        entry["data"]["sheet"] = None
    if file:
        # A newer file need not have the columns that were left out of the last.
        header = next(read_chunks(file, roles.get("sheet", entry["data"]["sheet"])))
        entry["data"]["ignore"] = list(filter(header.find, earlier.data.ignore))
    return _checked(entry | {"data": entry["data"] | roles})


def _checked(entry: dict[str, Any]) -> ModelSettings:
    try:
        return model_settings(entry, "")
    except SiteriskError as error:
        raise SiteriskError(str(error).replace(".data.", "--").replace(".data: ", "")) from None


def _track(workspace: Workspace, name: str, file: Path | None, attached: Files) -> None:
    folder, snapshot = workspace.data(name), workspace.snapshot(name)
    if not (snapshot / LABELS).exists():
        write_labels(snapshot, [])
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=workspace.store("locks").parent) as aside:
        new, old = Path(aside, "new"), Path(aside, "old")
        new.mkdir()
        if file:
            shutil.copyfile(file, new / file.name)
        for option, paths in attached.items():
            if len({path.name.casefold() for path in paths}) < len(paths):
                raise SiteriskError(f"Two files of `--{option}` have one name. Rename one.")
            (new / option).mkdir()
            for path in paths:
                shutil.copyfile(path, new / option / path.name)
        folder.rename(old)
        try:
            new.rename(folder)
            dvc(workspace.root, "add", f"data/{name}", f"snapshots/{name}")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            if any(old.iterdir()):
                old.rename(folder)
            raise
