"""A progress bar that also reports its state as events."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from tqdm import tqdm

from siterisk.runtime.events import emit

Item = TypeVar("Item")


class Progress(tqdm):
    def __init__(self, step: str, done: int, of: int, **rest: Any) -> None:
        interval = 0.2 if sys.stderr.isatty() else 10
        super().__init__(desc=step, initial=done, total=of, mininterval=interval, **rest)
        self._step = step
        self.update(0)

    def update(self, n: float = 1) -> bool | None:
        emit("progress", step=self._step, done=int(self.n + n), of=self.total)
        return super().update(n)

    def over(self, items: Iterable[Item]) -> Iterator[Item]:
        with self:
            for item in items:
                yield item
                self.update()
