"""Runs work on Ray. Whatever a task needs travels with it, so the nodes share no disk."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar

from siterisk import __version__
from siterisk.errors import SiteriskError
from siterisk.runtime import telemetry
from siterisk.runtime.deployment import RAY, ray_address

Item = TypeVar("Item")
Result = TypeVar("Result")
Files = dict[str, bytes]  # by path within their folder
_RETRIES = 10  # of a task whose node or process is lost
_CONNECTIONS = 3
_task_cores: int | None = None
_loaded: dict[str, Any] = {}  # on a node: the function of the latest job


def cores() -> int:
    """Those that this process may use: in a task, the ones that Ray gave it."""
    return _task_cores or os.cpu_count() or 1


def pack(folder: Path) -> Files:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def unpack(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@cache
def _connected() -> Any:
    telemetry.opt_out()
    try:
        import ray

        for left in reversed(range(_CONNECTIONS)):
            try:
                ray.init(ray_address(), logging_level=logging.ERROR, log_to_driver=False)
                break
            except ConnectionAbortedError:  # the head forks a server for us, which can die at birth
                ray.shutdown()
                if not left:
                    raise
    except ImportError:
        raise SiteriskError(f"{RAY} is set. Install siterisk with its extra `shared`.") from None
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise SiteriskError(
            f"Ray at {ray_address()} did not take us ({str(error).strip().splitlines()[-1]}). "
            f"Check it, or unset {RAY} to work on this machine."
        ) from None
    return ray


class Cluster:
    def __init__(self, most_cores: int = 1, wants_gpu: bool = False) -> None:
        """A task takes up to that many cores, and never more than every node has."""
        self._ray = _connected()
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        self._gpus = int(wants_gpu and any(node.get("GPU") for node in nodes))
        sizes = [
            int(node["CPU"])
            for node in nodes
            if node.get("CPU", 0) >= 1 and node.get("GPU", 0) >= self._gpus
        ]
        self._cores = min([most_cores, *sizes])
        self.width = max(sum(size // self._cores for size in sizes), 1)

    def mapper(
        self, function: Callable[[Item], Result]
    ) -> Callable[[Iterable[Item]], Iterator[Result]]:
        """A `map` of that function, which is sent once."""
        from ray import cloudpickle
        from ray.exceptions import RayError

        ray, job = self._ray, token_hex(8)
        # As bytes, since Ray would hand arrays over read-only.
        sent = cloudpickle.dumps(function)
        task = ray.remote(num_cpus=self._cores, num_gpus=self._gpus, max_retries=_RETRIES)(_run)
        shared = ray.put(sent)

        def result(reference: Any) -> Result:
            try:
                found = ray.get(reference)
            except ConnectionError:
                raise SiteriskError(f"Ray at {ray_address()} went away. Run this again.") from None
            except RayError as error:
                raise SiteriskError(
                    f"A task failed on Ray: {str(error).strip().splitlines()[-1]}\n"
                    f"Each node needs siterisk {__version__}, and enough memory."
                ) from None
            if isinstance(found, SiteriskError):
                raise found
            return found

        def mapped(items: Iterable[Item]) -> Iterator[Result]:
            pending: deque[Any] = deque()
            for item in items:
                pending.append(task.remote(__version__, job, shared, self._cores, item))
                if len(pending) > 2 * self.width:
                    yield result(pending.popleft())
            yield from map(result, pending)

        return mapped


def _run(version: str, job: str, function: bytes, task_cores: int, item: Any) -> Any:
    from ray import cloudpickle

    import siterisk.runtime.cluster as here  # Ray may have sent this function without its module

    if version != here.__version__:
        raise RuntimeError(f"This node has siterisk {here.__version__}.")
    here.telemetry.opt_out()
    here._task_cores = task_cores
    if job not in here._loaded:
        here._loaded.clear()
        here._loaded[job] = cloudpickle.loads(function)
    try:
        return here._loaded[job](item)
    except here.SiteriskError as error:
        return error
