"""Times one system on one workload, through each interface."""

import json
import subprocess
import sys
import time
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pandas as pd
from ruamel.yaml import YAML

from benchmarks.common import ENVIRONMENT, ROOT, memory_of, run, server, wait_for
from benchmarks.peers.stock import PEERS, median_seconds
from benchmarks.race.workloads import Workload

Figures = dict[str, float]
QUESTIONS = {"One record": "one", "Batch": "batch", "Explain": "explained"}


def write_files(workload: Workload, folder: Path) -> None:
    tables = {"train": workload.train, "notes": workload.notes, "batch": workload.test}
    tables |= {"one": workload.test[:1], "explained": workload.test[: workload.explained]}
    for name, table in tables.items():
        if table is not None:
            table.to_csv(folder / f"{name}.csv", index=False)
    (folder / "roles.json").write_text(json.dumps(workload.roles))


def _operation(question: str) -> str:
    return "explain" if question == "explained" else "predict"


def _commands(command, cwd: Path) -> Figures:
    return {
        f"{step}, CLI": median_seconds(
            lambda one=one: run(*command(one), cwd=cwd), budget=3, warm=False
        )
        for step, one in QUESTIONS.items()
    }


def _in_python(python: str, name: str, folder: Path, cwd: Path) -> Figures:
    command = [python, ROOT / "benchmarks/peers/stock.py", name, "time", folder]
    environment = ENVIRONMENT | {"STARTED": str(time.time())}
    printed = subprocess.check_output(command, cwd=cwd, env=environment)
    return json.loads(printed.splitlines()[-1])


def _post(connection: HTTPConnection, route: str, body: bytes) -> None:
    connection.request("POST", route, body, {"content-type": "application/json"})
    reply = connection.getresponse()
    if (content := reply.read()) and reply.status != 200:
        sys.exit(f"{route}: {content[:500]}")


def _over_http(url: str, started: float, folder: Path, **more: str) -> Figures:
    connection, figures = HTTPConnection(urlsplit(url).netloc, timeout=900), {}
    for step, question in QUESTIONS.items():
        records = pd.read_csv(folder / f"{question}.csv", dtype=str, keep_default_na=False)
        body = json.dumps({"records": records.to_dict("records"), **more}).encode()

        ask = partial(_post, connection, f"/{_operation(question)}", body)
        if not figures:
            ask()
            figures["Cold start, HTTP"] = time.perf_counter() - started
        figures[f"{step}, HTTP"] = median_seconds(ask)
    return figures


def time_ours(workload: Workload, folder: Path) -> Figures:
    name = workload.kind
    run("siterisk", "init", home := folder / "workspace")
    roles = [f"--{role}={column}" for role, column in workload.roles.items()]
    roles += [] if workload.notes is None else ["--notes", folder / "notes.csv"]
    adding, _ = run(
        "siterisk", "add", name, folder / "train.csv", "--kind", workload.kind, *roles, cwd=home
    )
    params = YAML().load(home / "params.yaml")
    params["models"][name]["train"].update(workload.settings)
    # What is timed is the way to a new champion, so the gate must not stop a slightly worse one.
    params["models"][name]["policy"].update(tolerance=1, gravest_tolerance=1)
    YAML().dump(params, home / "params.yaml")
    seconds, memory = run("siterisk", "train", cwd=home)
    figures = {"Train": adding + seconds, "Train, GB": memory}
    figures["Train, up to date"] = run("siterisk", "train", cwd=home)[0]
    figures |= _commands(
        lambda one: ("siterisk", _operation(one), name, folder / f"{one}.csv"), home
    )
    figures |= _in_python(sys.executable, "siterisk", folder, home)
    started = time.perf_counter()
    with server("siterisk", "serve", cwd=home) as (url, process):
        figures |= _over_http(url, started, folder, model=name)
        figures["Serve, GB"] = memory_of(process)
        pairs = zip(workload.test.to_dict("records"), workload.labels, strict=False)
        labels = [{"record": record, "label": label} for record, label in pairs]
        with httpx.Client(base_url=url, timeout=900) as http:
            started = time.perf_counter()
            http.post("/feedback", json={"model": name, "labels": labels}).raise_for_status()

            def is_over() -> bool:
                time.sleep(0.1)
                latest = http.get("/retraining").json()["runs"][0]
                if latest["error"] or latest["outcome"] not in (None, "promoted"):
                    sys.exit(f"The retraining run made no champion: {latest}")
                return http.get("/models").json()["models"][0]["version"] == 2

            wait_for(is_over, 1_800)
            figures["Feedback to live"] = time.perf_counter() - started
    return figures


def time_peer(name: str, folder: Path, seconds: float) -> Figures:
    """`seconds` is the budget of a peer that trains for as long as it is let."""
    python = str(ROOT / ".venv-peers/bin/python") if PEERS[name].is_apart else sys.executable
    script = (python, ROOT / "benchmarks/peers/stock.py", name)
    figures = dict(
        zip(("Train", "Train, GB"), run(*script, "train", folder, seconds, cwd=folder), strict=True)
    )
    figures |= _commands(lambda one: (*script, _operation(one), folder, one), folder)
    figures |= _in_python(python, name, folder, folder)
    started = time.perf_counter()
    command = (python, "-m", "bentoml", "serve", "peer_service:Served", "--host", "127.0.0.1")
    settings = {"PEER": name, "PEER_FOLDER": str(folder), "BENTOML_HOME": str(folder / "bentoml")}
    with server(*command, cwd=ROOT / "benchmarks/peers", env=settings) as (url, process):
        figures |= _over_http(url, started, folder)
        figures["Serve, GB"] = memory_of(process)
    # It has no way to take labels but to train again and restart.
    figures["Feedback to live"] = figures["Train"] + figures["Cold start, HTTP"]
    return figures
