"""Threads for slow work: each model's own for each route, so that none holds up another."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from siterisk.errors import SiteriskError
from siterisk.runtime.limits import MAX_WAITING

Result = TypeVar("Result")
_THREADS = 2


class BusyError(SiteriskError):
    """A lane with too many requests waiting."""


def _yield_to_quick_requests() -> None:
    if sys.platform == "linux":  # only there is niceness a thread's own, and its children's
        os.nice(8)


class RouteThreads:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, initializer=_yield_to_quick_requests)
        self._taken = 0

    async def run(self, work: Callable[[], Result]) -> Result:
        if self._taken >= _THREADS + MAX_WAITING:
            raise BusyError("This route is busy with this model. Try again shortly.")
        self._taken += 1
        try:
            return await asyncio.wrap_future(self._threads.submit(work))
        finally:
            self._taken -= 1
