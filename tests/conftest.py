import shutil

import pytest
from filelock import FileLock
from hypothesis import settings

from siterisk.runtime import telemetry
from tests.support import QUICK, Folder, accidents, fit, write_rows

telemetry.opt_out()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The stack's tests share one stack, so they share a worker."""
    for item in items:
        if item.path.parent.name == "stack":
            item.add_marker(pytest.mark.xdist_group("stack"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, worker_id):
    """A workspace whose model `injury` has version 1 as champion. Tests take copies of it."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent
    folder = Folder(base / "trained")
    with FileLock(base / "trained.lock"):
        if not folder.path.exists():
            Folder(base).siterisk("init", "trained")
            file = write_rows(base / "accidents.csv", accidents(1_200))
            roles = ("--kind", "severity", "--target", "severity", "--id", "case")
            folder.siterisk("add", "injury", file, *roles)
            folder.set("train", **QUICK)
            folder.siterisk("train")
            folder.commit()
    return folder


@pytest.fixture
def workspace(trained, tmp_path):
    return Folder(shutil.copytree(trained.path, tmp_path / "my workspace"))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A severity model of four levels, with every contender."""
    return fit(tmp_path_factory.mktemp("model"), accidents(1_200), train={"trials": 12})
