"""A workspace with a model of each kind, on simulated data."""

from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from pipelines.add import add_model
from pipelines.init import init_workspace
from siterisk.kinds import KINDS
from siterisk.params import read_entries, read_models, write_model
from siterisk.workspace import Workspace


def demo_workspace(folder: Path) -> Workspace:
    """Makes what is missing, so that a second demo goes on where the first stopped."""
    exists = (folder / "params.yaml").exists()
    workspace = Workspace.around(folder) if exists else init_workspace(folder)
    for kind, parts in KINDS.items():
        sample = resolve_name(parts.sample)()
        if sample.name not in read_entries(workspace):
            with TemporaryDirectory() as temporary:
                file, attached = sample.write(Path(temporary))
                add_model(workspace, sample.name, file, kind, sample.data, attached)
            settings = read_models(workspace, sample.name)[sample.name]
            settings.train = settings.train.model_copy(update=sample.train)
            write_model(workspace, sample.name, settings)
    return workspace
