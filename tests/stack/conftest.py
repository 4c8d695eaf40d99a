"""One stack for all these tests, and an engineer's workspace that has trained on it."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest
import ray

from infra.stack import EVERYTHING, REMOTE, REPLICAS, Stack
from tests.support import QUICK, Folder, Server, accidents, wait_for, write_rows


@dataclass
class Company:
    stack: Stack
    engineer: Folder
    key: str
    replicas: list[Server]

    def add(self, name, rows=600, **policy):
        """Trains a model of that name, and waits until each replica serves it."""
        file = write_rows(self.engineer.path.parent / "accidents.csv", accidents(rows))
        roles = ("--kind", "severity", "--target", "severity", "--id", "case")
        self.engineer.siterisk("add", name, file, *roles)
        self.engineer.set("train", name, **QUICK)
        self.engineer.set("policy", name, tolerance=1, gravest_tolerance=1, **policy)
        self.engineer.siterisk("train", name)
        self.await_version(1, name)

    def await_version(self, number, name="injury"):
        for replica in self.replicas:
            wait_for(lambda replica=replica: replica.versions().get(name) == number)


@pytest.fixture(scope="package")
def company(tmp_path_factory):
    base = tmp_path_factory.mktemp("company")
    # Not under `base`, which PostgreSQL's user may be unable to enter.
    with (
        TemporaryDirectory(dir="/tmp") as folder,
        Stack(Path(folder, "stack"), base / "logs") as stack,
    ):
        Path(folder).chmod(0o711)
        stack.start(*EVERYTHING, "worker-2")
        Folder(base).siterisk("init", "engineer", "--remote", REMOTE)
        engineer = Folder(base / "engineer", stack.environment)
        key = engineer.siterisk("keys", "create", "tester", "--role", "admin", "--rate", 10_000)
        options = {"headers": {"authorization": f"Bearer {key.stdout.strip()}"}, "timeout": 60}
        replicas = [
            Server(None, httpx.Client(base_url=stack.url(one), **options)) for one in REPLICAS
        ]
        company = Company(stack, engineer, key.stdout.strip(), replicas)
        company.add("injury", 1_200)
        yield company
        ray.shutdown()
