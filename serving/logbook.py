"""Logs served answers for the review queue, off the request's path."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from logging import getLogger
from typing import Any

from siterisk.identity import digest
from siterisk.model import Model
from siterisk.predictor import Answer
from siterisk.store.database import now
from siterisk.store.served import record_key
from siterisk.store.stores import Stores
from siterisk.tables.cells import category_key
from siterisk.tables.table import Table

log = getLogger(__name__)
_WRITE_SECONDS, _TRIM_SECONDS = 0.5, 60
# Under a flood the oldest are dropped, so that logging takes a bounded share of time and memory.
_MOST_REQUESTS = 200


@dataclass(frozen=True)
class Served:
    model: Model
    table: Table
    answers: list[Answer]

    def entries(self) -> Iterator[dict[str, Any]]:
        predictor, at = self.model.predictor, now()
        for record, answer in zip(
            predictor.subjects(self.table, self.answers), self.answers, strict=True
        ):
            site = str(digest(category_key(answer["site"]))) if predictor.grouped else None
            if site or answer["needs_review"]:
                key, start = record_key(record), answer.get("window_start")
                yield {
                    "model": self.model.name,
                    "subject": f"{site} {start}" if site else key,
                    "record_key": key,
                    "version": self.model.version,
                    "at": at,
                    "record": record,
                    "answer": {
                        name: part for name, part in answer.items() if name != "explanation"
                    },
                    "doubt": predictor.doubt(answer) if answer["needs_review"] else None,
                    "rows": answer.get("note_count", 1),
                    "site": site,
                    "window_start": start,
                }


class Logbook:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._pending: deque[Served] = deque(maxlen=_MOST_REQUESTS)
        self._writing = threading.Lock()
        threading.Thread(target=self._keep, daemon=True).start()

    def note(self, model: Model, table: Table, answers: list[Answer]) -> None:
        if model.predictor.grouped or any(answer["needs_review"] for answer in answers):
            self._pending.append(Served(model, table, answers))

    def flush(self) -> None:
        with self._writing:
            taken = [self._pending.popleft() for _ in range(len(self._pending))]
            days = {
                name: self._stores.policies.get(name).log_days
                for name in {one.model.name for one in taken}
            }
            if entries := [
                entry for one in taken if days[one.model.name] for entry in one.entries()
            ]:
                self._stores.served.add(entries)

    def trim(self) -> None:
        for name in self._stores.served.models():
            self._stores.served.trim(name, self._stores.policies.get(name).log_days)
        self._stores.uploads.discard_old()

    def _keep(self) -> None:
        trimmed = -float("inf")
        while True:
            try:
                self.flush()
                if time.monotonic() > trimmed + _TRIM_SECONDS:
                    trimmed = time.monotonic()
                    self.trim()
            except Exception as error:
                # Without its message, which may quote a record.
                log.error("Some served answers were not logged (%s).", type(error).__name__)
            time.sleep(_WRITE_SECONDS)
