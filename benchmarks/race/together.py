"""One service with every kind: its memory, and a table's latency while slow work goes on."""

import json
import shutil
import threading
from pathlib import Path

import httpx

from benchmarks.common import memory_of, output_of, print_table, read_rows, server, wait_for
from benchmarks.load import load
from pipelines.release.promotion import Promotions
from pipelines.release.tracking import register_artifacts
from siterisk.registry import open_registry
from siterisk.store.stores import Stores
from siterisk.workspace import Workspace


def _gathered(raced: dict[str, Path], home: Path) -> None:
    """The severity workspace, with the other kinds' champions registered beside its own."""
    shutil.copytree(raced["severity"] / "workspace", home)
    for kind, folder in raced.items():
        if kind != "severity":
            version = open_registry(Workspace(folder / "workspace")).required_champion(kind)
            promotions = Promotions(Stores(Workspace(home)), kind)
            register_artifacts(
                promotions.registry, kind, version.part("model").parent, version.lineage
            )
            promotions.promote(1, "benchmark", None, force=True)


def all_kinds_at_once(raced: dict[str, Path], folder: Path) -> None:
    _gathered(raced, home := folder / "together")
    bodies = {
        kind: {"model": kind, "records": read_rows(one / "one.csv")} for kind, one in raced.items()
    }
    key = output_of("siterisk", "keys", "create", "load", "--role=admin", "--rate=100000", cwd=home)
    headers = {"authorization": f"Bearer {key.strip()}"}
    with (
        server("siterisk", "serve", cwd=home) as (url, process),
        httpx.Client(base_url=url, headers=headers, timeout=900) as http,
    ):
        for kind, own in raced.items():
            batch = bodies[kind] | {"records": read_rows(own / "batch.csv")}
            http.post("/predict", json=batch).raise_for_status()
            http.post("/explain", json=bodies[kind]).raise_for_status()
        print(f"Five kinds and the worker, each asked: {memory_of(process):.2f} GB\n")

        def measure(title: str) -> list[str]:
            rate, median, slowest = load(f"{url}/predict", bodies["severity"], 32, 3, headers)
            return [title, f"{rate:,.0f}", f"{median:.1f}", f"{slowest:.1f}"]

        rows, ending = [measure("Nothing else")], threading.Event()

        def explain() -> None:
            while not ending.is_set():
                http.post("/explain", json=bodies["accident-type"]).raise_for_status()

        (explaining := threading.Thread(target=explain)).start()
        rows.append(measure("Saliency requests, one after another"))
        ending.set()
        explaining.join()
        rows_to_label = read_rows(raced["severity"] / "batch.csv")[20:40]
        target = json.loads((raced["severity"] / "roles.json").read_text())["target"]
        labels = [{"record": row, "label": row[target]} for row in rows_to_label]
        http.post("/feedback", json={"model": "severity", "labels": labels}).raise_for_status()

        def state() -> str:
            return http.get("/retraining").json()["runs"][0]["state"]

        wait_for(lambda: state() == "running")
        during = []
        while state() == "running":
            during.append(measure("A retraining run, at its worst"))
        rows.append(max(during, key=lambda row: float(row[2])))
    print_table(["Meanwhile", "Requests/s", "p50 ms", "p99 ms"], rows)
