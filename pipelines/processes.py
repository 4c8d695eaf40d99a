"""Starts child processes, and makes sure that none outlives its parent."""

import os
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from siterisk.errors import SiteriskError

_PARENT = "SITERISK_PARENT"
# -P keeps a workspace's folders, such as `models`, from being imported.
PYTHON_MODULE = (sys.executable, "-P", "-m")
SITERISK = (*PYTHON_MODULE, "pipelines.cli")


def child_environment() -> dict[str, str]:
    """DVC's stages must find this installation, even where its environment is not activated."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path, _PARENT: str(os.getpid())}


def exit_with_parent(also_direct_parent: bool = False) -> None:
    """Ends this process once the siterisk process above it is gone, even by a SIGKILL."""
    import psutil

    ids = [int(os.environ[_PARENT])] if _PARENT in os.environ else []
    ids += [os.getppid()] if also_direct_parent else []

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parents = [psutil.Process(pid) for pid in ids]
            while all(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in parents):
                time.sleep(0.2)
        os._exit(1)

    if ids:
        threading.Thread(target=watch, daemon=True).start()


def _start_dvc(folder: Path, *arguments: str, stderr: int | None) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [*PYTHON_MODULE, "dvc", *arguments],
        cwd=folder,
        env=child_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    )


def dvc(folder: Path, *arguments: str) -> None:
    with _start_dvc(folder, *arguments, stderr=subprocess.STDOUT) as process:
        output = process.communicate()[0]
    if process.returncode:
        raise SiteriskError(f"`dvc {' '.join(arguments)}` failed. {output.strip()}")


def dvc_repro(folder: Path, *arguments: str, meanwhile: Callable[[], object]) -> None:
    """Shows its progress. If a stage has to run, `meanwhile` uses the wait."""
    with _start_dvc(folder, "repro", *arguments, stderr=None) as process:
        assert process.stdout
        with ThreadPoolExecutor(1) as aside:
            started = None
            for line in process.stdout:
                if line.startswith("Running stage"):
                    started = started or aside.submit(meanwhile)
                    print(line, end="", file=sys.stderr)
    if process.returncode:
        raise SiteriskError("`dvc repro` failed, for the reason above.")


def git(folder: Path, *arguments: str) -> str | None:
    """Its output, or None where it fails."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    except FileNotFoundError:
        raise SiteriskError("A workspace needs git. Install it.") from None
    return None if done.returncode else done.stdout.strip()


@contextmanager
def supervised_worker(folder: Path) -> Iterator[None]:
    """Keeps a worker running for as long as the block lasts."""
    ending = threading.Event()

    def supervise() -> None:
        while not ending.is_set():
            # In a group of its own, Ctrl-C cannot make a run fail; the run resumes instead.
            command, environment = [*SITERISK, "worker"], child_environment()
            with subprocess.Popen(command, cwd=folder, env=environment, process_group=0) as worker:
                while worker.poll() is None:
                    if ending.wait(0.2):
                        worker.kill()
            ending.wait(2)

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        ending.set()
        supervisor.join()
