"""What a training reports as it goes, to the process that started it: a JSON line for each event.

The events are `stage`, `stage ended`, `progress`, `loss`, `trial` and `error`.
"""

import json
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

EVENTS = "SITERISK_EVENTS"  # names the file; child processes inherit it through DVC
Event = dict[str, Any]
_POLL_SECONDS = 0.2


def emit(event: str, **facts: Any) -> None:
    if path := os.environ.get(EVENTS):
        with suppress(OSError), Path(path).open("a") as file:  # a full disk is reported elsewhere
            file.write(json.dumps({"event": event, **facts}) + "\n")


@contextmanager
def following(path: Path, handle: Callable[[list[Event]], None]) -> Iterator[None]:
    """Hands over, on another thread, all that is written to the file while the block runs."""
    ending = threading.Event()

    def follow() -> None:
        unread, is_last = b"", False
        while not is_last:
            is_last = ending.wait(_POLL_SECONDS)
            *lines, unread = (unread + file.read()).split(b"\n")
            if events := [event for line in lines for event in _parsed(line)]:
                handle(events)

    with path.open("a+b") as file, ThreadPoolExecutor(1) as aside:
        follower = aside.submit(follow)
        try:
            yield
        finally:
            ending.set()
        follower.result()


def _parsed(line: bytes) -> list[Event]:
    try:
        return [json.loads(line)]
    except ValueError:  # a kill or a full disk cut it short
        return []
