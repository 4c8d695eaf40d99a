"""Logs served answers for the review queue, off the request's path."""

import random
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from logging import getLogger
from typing import Any

from serving.models import ServedModels
from siterisk.errors import SiteriskError
from siterisk.model import Model
from siterisk.predictor import Answer
from siterisk.store.database import now
from siterisk.store.served import record_key
from siterisk.store.stores import Stores
from siterisk.tables.identity import digest
from siterisk.tables.table import Table

log = getLogger(__name__)
_WRITE_SECONDS, _TRIM_SECONDS = 0.5, 60
# Under a flood the oldest are dropped, so that logging takes a bounded share of time and memory.
_MOST_REQUESTS = 200
_AGAIN_SECONDS, _AGAIN_ROWS = 1.0, 50  # for answering again at one go, and in one step


@dataclass(frozen=True)
class Served:
    model: Model
    table: Table
    answers: list[Answer]

    def entries(self, sampled: list[bool]) -> Iterator[dict[str, Any]]:
        predictor, at = self.model.predictor, now()
        records = predictor.subjects(self.table, self.answers)
        for record, answer, is_drawn in zip(records, self.answers, sampled, strict=True):
            series, start, rows = predictor.period(answer) or (None, None, 1)
            is_drawn &= rows > 0
            if is_drawn or answer["needs_review"]:
                key = record_key(record)
                identified = predictor.content_is_identity or bool(
                    record.get(predictor.schema.id or "")
                )
                # Equal factors wait as one, but each draw of the sample is an accident of its own.
                subject = answer["id"] if is_drawn and not identified else key
                yield {
                    "model": self.model.name,
                    "subject": f"{digest(series)} {start}" if series else subject,
                    "record_key": key,
                    "at": at,
                    "record": record,
                    **_answered(self.model, answer),
                    "rows": rows,
                    "identified": identified,
                    "sampled": is_drawn,
                }


def _answered(model: Model, answer: Answer) -> dict[str, Any]:
    return {
        "version": model.version,
        "answer": {name: part for name, part in answer.items() if name != "explanation"},
        "doubt": model.predictor.doubt(answer) if answer["needs_review"] else None,
    }


class AnswerLog:
    def __init__(self, stores: Stores, models: ServedModels, seed: int | None = None) -> None:
        self._random = random.Random(seed)
        self._stores, self._models = stores, models
        self._pending: deque[Served] = deque(maxlen=_MOST_REQUESTS)
        self._writing = threading.Lock()
        threading.Thread(target=self._keep, daemon=True).start()

    def note(self, model: Model, table: Table, answers: list[Answer]) -> None:
        self._pending.append(Served(model, table, answers))

    def flush(self) -> None:
        with self._writing:
            taken = [self._pending.popleft() for _ in range(len(self._pending))]
            policies = {
                name: self._stores.policies.get(name) for name in {one.model.name for one in taken}
            }
            entries: list[dict[str, Any]] = []
            for one in taken:
                policy = policies[one.model.name]
                sampled = [self._random.random() < policy.sample_share for _ in one.answers]
                is_wanted = any(sampled) or any(answer["needs_review"] for answer in one.answers)
                if policy.log_days and is_wanted:
                    entries += one.entries(sampled)
            if entries:
                self._stores.served.add(entries)

    def answer_again(self, model: Model) -> None:
        """What an earlier version doubted, this one may know. The most doubtful go first."""
        predictor, deadline = model.predictor, time.monotonic() + _AGAIN_SECONDS
        if predictor.grouped or self._models.registry_is_up is None:  # a bento's may be older
            return
        # A record may lack a column that this version needs.
        with self._writing, suppress(SiteriskError):
            outdated = self._stores.served.outdated(model.name, model.version, 5_000)
            entries: list[dict[str, Any]] = []
            while len(entries) < len(outdated) and time.monotonic() < deadline:
                part = outdated[len(entries) :][:_AGAIN_ROWS]
                answers = predictor.answer(
                    "predict", predictor.table([one["record"] for one in part])
                )
                entries += [
                    {"own": one["subject"]} | _answered(model, {"id": one["answer"]["id"]} | answer)
                    for one, answer in zip(part, answers, strict=True)
                ]
            if entries:
                self._stores.served.replace_answers(model.name, entries)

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
