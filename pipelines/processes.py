"""Starts child processes, and makes sure that none outlives its parent."""

import os
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, CompletedProcess
from typing import Any

from siterisk.errors import SiteriskError

PARENT = "SITERISK_PARENT"
# -P keeps a workspace's folders, such as `models`, from being imported.
PYTHON_MODULE = (sys.executable, "-P", "-m")
SITERISK = (*PYTHON_MODULE, "pipelines.cli")


def child_environment() -> dict[str, str]:
    """DVC's stages must find this installation, even where its environment is not activated."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path, PARENT: str(os.getpid())}


def exit_with_parent(also_direct_parent: bool = False) -> None:
    """Ends this process once the siterisk process above it is gone, even by a SIGKILL."""
    import psutil

    ids = [int(os.environ[PARENT])] if PARENT in os.environ else []
    ids += [os.getppid()] if also_direct_parent else []

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parents = [psutil.Process(pid) for pid in ids]
            while all(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in parents):
                time.sleep(0.2)
        os._exit(1)

    if ids:
        threading.Thread(target=watch, daemon=True).start()


def _run_dvc(folder: Path, arguments: tuple[str, ...], **streams: Any) -> CompletedProcess[str]:
    command, environment = [*PYTHON_MODULE, "dvc", *arguments], child_environment()
    return subprocess.run(command, cwd=folder, env=environment, stdin=DEVNULL, text=True, **streams)


def dvc(folder: Path, *arguments: str) -> str:
    done = _run_dvc(folder, arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise SiteriskError(f"`dvc {' '.join(arguments)}` failed. {done.stdout.strip()}")
    return done.stdout


def dvc_repro(folder: Path, *arguments: str) -> None:
    """The stages' own messages and DVC's errors show as they come."""
    if _run_dvc(folder, ("repro", *arguments), stdout=DEVNULL).returncode:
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
