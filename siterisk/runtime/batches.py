"""Answers a file's chunks in order, on this machine's threads or on Ray."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from siterisk.model import Model
from siterisk.predictor import Predictor, open_predictor
from siterisk.runtime.cluster import Cluster, Files, pack, unpack
from siterisk.runtime.deployment import ray_address
from siterisk.tables.table import Table

log = getLogger(__name__)
Answers = dict[str, list[Any]]
Answered = Iterator[tuple[Table, Answers]]
_THREADS = 3
# By whether the model is instant: the rows past which a file goes to Ray, and those of one task.
_RAY_ROWS, _TASK_ROWS = {True: 100_000, False: 1_000}, {True: 10_000, False: 250}


def answered(model: Model, chunks: Iterable[Table], options: dict[str, Any]) -> Answered:
    rest, first = iter(chunks), []
    for table in rest if ray_address() else ():
        first.append(table)
        if sum(map(len, first)) > _RAY_ROWS[model.predictor.instant]:
            return _on_ray(model, chain(first, rest), options)
    return _on_threads(model, chain(first, rest), options)


def _on_threads(model: Model, chunks: Iterable[Table], options: dict[str, Any]) -> Answered:
    """Models compute without Python's lock, so they run while we read and write."""

    def answer(table: Table) -> tuple[Table, Answers]:
        return table, model.predictor.predict_columns(table, options)

    with ThreadPoolExecutor(_THREADS) as threads:
        pending: deque[Future[tuple[Table, Answers]]] = deque()
        for table in chunks:
            pending.append(threads.submit(answer, table))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _on_ray(model: Model, chunks: Iterable[Table], options: dict[str, Any]) -> Answered:
    cluster, size = Cluster(), _TASK_ROWS[model.predictor.instant]
    log.info("Answering on Ray, %s parts at a time.", cluster.width)
    waiting: deque[Table] = deque()

    def parts() -> Iterator[Table]:
        for table in chunks:
            for start in range(0, len(table), size):
                waiting.append(table.take(range(start, min(start + size, len(table)))))
                yield waiting[-1]

    travelling = _Travelling(pack(model.predictor.bundle.folder), options)
    for answers in cluster.mapper(travelling)(parts()):
        yield waiting.popleft(), answers


@dataclass
class _Travelling:
    """A bundle that opens itself on the node where it arrives."""

    files: Files
    options: dict[str, Any]

    @cached_property
    def predictor(self) -> Predictor:
        self._folder = TemporaryDirectory()
        unpack(self.files, Path(self._folder.name))
        return open_predictor(Path(self._folder.name))

    def __call__(self, table: Table) -> Answers:
        return self.predictor.predict_columns(table, self.options)
