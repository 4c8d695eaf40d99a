"""What the benchmarks share."""

import csv
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from pipelines.processes import child_environment
from siterisk.telemetry import OPT_OUTS

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("SITERISK_DATA", ROOT.parent / "shared" / "data"))
FACTORS, MINES = DATA / "investigation_factors.csv", DATA / "mine_injuries.csv"
TARGETS = {FACTORS: "Degree of Injury", MINES: "severity"}
ENVIRONMENT = child_environment() | OPT_OUTS


def run(*command, cwd=None) -> tuple[float, float]:
    """Its seconds, and the peak memory in GB of all its processes together."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        list(map(str, command)), cwd=cwd, env=ENVIRONMENT, stdout=subprocess.DEVNULL
    )
    while True:
        try:
            code = process.wait(0.2)
            break
        except psutil.TimeoutExpired:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
    if code:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - started, peak / 1e9


def new_workspace(folder: Path, file: Path, *options: str) -> Path:
    """A workspace with the model `injury` added."""
    run("siterisk", "init", folder)
    run("siterisk", "add", "injury", file, *options, cwd=folder)
    return folder


def severity_options(file: Path, kind: str = "severity") -> list[str]:
    return ["--kind", kind, "--target", TARGETS[file], "--ignore", "fold"]


def read_rows(file: Path) -> list[dict[str, str]]:
    with file.open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


@contextmanager
def server(*command, cwd: Path, ready: str = "/readyz") -> Iterator[str]:
    """Runs the command with `--port` added, and gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([*command, "--port", str(port)], cwd=cwd, env=ENVIRONMENT, **quiet)
    try:
        while process.poll() is None:
            with suppress(httpx.TransportError):
                if httpx.get(f"http://127.0.0.1:{port}{ready}").is_success:
                    break
            time.sleep(0.2)
        else:
            sys.exit(f"{command} did not start.")
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(psutil.NoSuchProcess):
            for one in [process, *process.children(recursive=True)]:
                one.kill()


def wait_for(condition, seconds: float = 120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            sys.exit(f"{condition.__qualname__} did not happen in {seconds} s.")
        time.sleep(0.05)
    return result


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
