"""What the benchmarks share."""

import csv
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from pipelines.processes import child_environment
from siterisk.runtime.telemetry import OPT_OUTS

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("SITERISK_DATA", ROOT.parent / "shared" / "data"))
FACTORS, MINES = DATA / "investigation_factors.csv", DATA / "mine_injuries.csv"
TARGETS = {FACTORS: "Degree of Injury", MINES: "severity"}
ENVIRONMENT = child_environment() | OPT_OUTS


def memory_of(process: psutil.Process) -> float:
    """In GB, with all its descendants."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for one in [process, *process.children(recursive=True)]:
            total += one.memory_info().rss
    return total / 1e9


def run(*command, cwd=None) -> tuple[float, float]:
    """Its seconds, and its peak memory."""
    started, sizes, ended = time.perf_counter(), [0.0], threading.Event()
    process = subprocess.Popen(
        list(map(str, command)), cwd=cwd, env=ENVIRONMENT, stdout=subprocess.DEVNULL
    )

    watched = psutil.Process(process.pid)

    def watch() -> None:
        while not ended.wait(0.2):
            sizes.append(memory_of(watched))

    threading.Thread(target=watch, daemon=True).start()
    if process.wait():
        sys.exit(f"{command} failed.")
    ended.set()
    return time.perf_counter() - started, max(sizes)


def output_of(*command, cwd: Path) -> str:
    return subprocess.check_output(command, cwd=cwd, env=ENVIRONMENT, text=True)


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
def server(
    *command, cwd: Path, ready: str = "/readyz", env=None
) -> Iterator[tuple[str, psutil.Popen]]:
    """Runs the command with `--port` added, and gives its address and process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(
        [*command, "--port", str(port)], cwd=cwd, env=ENVIRONMENT | (env or {}), **quiet
    )
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}") as http:

            def is_ready() -> bool:
                if process.poll() is not None:
                    sys.exit(f"{command} did not start.")
                with suppress(httpx.TransportError):
                    return http.get(ready).is_success
                return False

            wait_for(is_ready, 600)
        yield f"http://127.0.0.1:{port}", process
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
