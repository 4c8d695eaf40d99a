"""Drives real workspaces, servers and trainers, as a user would."""

import csv
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

import httpx
import psutil
import pytest
from ruamel.yaml import YAML

from benchmarks.loop import Loop
from pipelines.processes import child_environment
from siterisk.kinds import model_settings
from siterisk.model import load
from siterisk.runtime.deployment import keep_embedded
from siterisk.runtime.telemetry import OPT_OUTS
from siterisk.tables.writing import write_table
from training.bundling import train_bundle
from training.data.preparation import prepare
from training.kinds.severity.sample import simulated_accidents

keep_embedded()
ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("SITERISK_DATA", ROOT.parent / "shared" / "data"))
QUICK = {"trials": 2, "contenders": ["logistic", "lightgbm"]}
# No git identity, as on a fresh machine.
ENVIRONMENT = child_environment() | OPT_OUTS | {"GIT_CONFIG_GLOBAL": os.devnull}
GIT_IDENTITY = {
    f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


def real_file(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in {DATA}; set SITERISK_DATA to its folder")
    return DATA / name


def rows_of(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def accidents(rows=600, seed=0):
    return rows_of(simulated_accidents(rows, seed).columns)


def write_rows(path, rows):
    write_table([{name: [row[name] for row in rows] for name in rows[0]}], path)
    return path


def read_rows(text):
    return list(csv.DictReader(StringIO(text, newline="")))


def fit(
    folder, rows, kind="severity", data=None, train=QUICK, labels=(), parent=None, attached=None
):
    """A real model, trained in this process. Its report is in `folder / "report"`."""
    folder.mkdir(exist_ok=True)
    file = write_rows(folder / "rows.csv", rows) if isinstance(rows, list) else rows
    entry = {
        "kind": kind,
        "data": {"target": "severity", "id": "case"} if data is None else data,
        "train": train,
    }
    settings = model_settings(entry, "settings")
    prepared = prepare(file, settings, list(labels), attached)
    setup = prepared.setup(folder / "bundle", folder / "study", parent)
    train_bundle("injury", settings, prepared, setup, folder / "report")
    return load(setup.bundle)


def started(folder, rows, policy=None, **data):
    """A severity model's loop in this process, with its first version as champion."""
    entry = {"kind": "severity", "data": {"target": "severity"} | data, "train": QUICK}
    loop = Loop(folder, entry | {"policy": policy or {}}, write_rows(folder / "rows.csv", rows))
    assert loop.run().action == "promoted"
    return loop


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.1)
    return result


@dataclass
class Server:
    process: psutil.Popen
    http: httpx.Client

    @property
    def url(self):
        return str(self.http.base_url)

    def post(self, route, **body):
        return self.http.post(route, json={"model": "injury"} | body)

    def versions(self):
        return {one["name"]: one["version"] for one in self.http.get("/models").json()["models"]}

    def predict(self, record, **body):
        reply = self.post("/predict", records=[record], **body).raise_for_status().json()
        return reply["predictions"][0] | {"version": reply["version"]}

    def label(self, rows, **body):
        labels = [{"record": row, "label": row["severity"]} for row in rows]
        return self.post("/feedback", labels=labels, **body).raise_for_status().json()

    def runs(self):
        return {run["id"]: run for run in self.http.get("/retraining").json()["runs"]}

    def ended(self, run_id):
        wait_for(lambda: self.runs().get(run_id, {}).get("state") in ("finished", "failed"))
        return self.runs()[run_id]


@dataclass
class Folder:
    """A place to run commands in."""

    path: Path
    environment: dict = field(default_factory=dict)

    def __truediv__(self, name):
        return self.path / name

    def run(self, *command, fails=False, env=None):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.path,
            env=ENVIRONMENT | self.environment | (env or {}),
            capture_output=True,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def siterisk(self, *arguments, **options):
        return self.run("siterisk", *arguments, **options)

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "Save", env=GIT_IDENTITY)

    def set(self, section, name="injury", **values):
        params = YAML().load(self / "params.yaml")
        params["models"][name][section].update(values)
        YAML().dump(params, self / "params.yaml")

    def status(self, name="injury"):
        return json.loads(self.siterisk("status", name, "--json").stdout)["models"][0]

    @contextmanager
    def background(self, *command, env=None):
        process = psutil.Popen(
            list(map(str, command)), cwd=self.path, env=ENVIRONMENT | self.environment | (env or {})
        )
        try:
            yield process
        finally:
            kill_family(process)
            process.wait()

    @contextmanager
    def server(self, *command, ready="/readyz", env=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        with (
            self.background(*command, "--port", port, env=env) as process,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as http,
        ):

            def is_ready():
                assert process.poll() is None, "The server ended."
                with suppress(httpx.TransportError):
                    return http.get(ready).is_success

            wait_for(is_ready)
            yield Server(process, http)

    def serve(self, *options):
        return self.server("siterisk", "serve", *options)


def kill_family(process):
    with suppress(psutil.NoSuchProcess):
        for one in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                one.kill()


def runs_stage(process, stage):
    with suppress(psutil.NoSuchProcess):
        return any(f"stage {stage}" in " ".join(one.cmdline()) for one in process.children(True))


def launch_browser(playwright):
    quiet = ["--disable-background-networking"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
