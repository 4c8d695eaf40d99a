"""Counts a sample of what is served, for drift and for a candidate in shadow."""

import random
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from logging import getLogger
from typing import Any

from serving.models import ServedModels
from siterisk.errors import SiteriskError
from siterisk.model import Model
from siterisk.predictor import Answer
from siterisk.store.database import now
from siterisk.store.labels.log import NewLabel
from siterisk.store.stores import Stores
from siterisk.tables.drift import PREDICTIONS, Profile
from siterisk.tables.table import Table

log = getLogger(__name__)
_SECONDS = 1
_MOST_REQUESTS, _MOST_ROWS = 50, 500  # of one model in a round, and of one request
_SHADOW_SHARE = 0.1  # of the time
_WINDOW_ROWS, _WINDOW_DAYS = 500, 30
Counts = dict[str, dict[str, Any]]  # by column: its `rows`, and `counts` by mark


@dataclass(frozen=True)
class _Seen:
    model: Model
    table: Table
    predictions: list[Any]
    options: dict[str, Any] | None


class Monitor:
    def __init__(self, stores: Stores, models: ServedModels) -> None:
        self._counts, self._models = stores.monitor_counts, models
        self._pending: dict[str, list[_Seen]] = defaultdict(list)
        self._requests: dict[str, int] = defaultdict(int)
        self._taking, self._shadow_rests_until = threading.Lock(), 0.0
        threading.Thread(target=self._keep, daemon=True).start()

    def note(
        self, model: Model, table: Table, answers: list[Answer], options: dict[str, Any] | None
    ) -> None:
        """Under a flood each request is as likely to be counted as any other."""
        name = model.name
        self._requests[name] += 1
        if (place := int(random.random() * self._requests[name])) >= _MOST_REQUESTS:
            return
        if not model.predictor.grouped:
            table, answers = table.spread(_MOST_ROWS), answers[:: len(table) // _MOST_ROWS + 1]
        seen = _Seen(model, table, [one["prediction"] for one in answers], options)
        with self._taking:
            if len(pending := self._pending[name]) < _MOST_REQUESTS:
                pending.append(seen)
            else:
                pending[place] = seen

    def note_labels(self, champion: Model, labels: Sequence[NewLabel]) -> None:
        """They are newer than both versions, so neither has seen them."""
        if candidate := self._models.candidate(champion.name):
            predictor, labels = candidate.predictor, labels[:_MOST_ROWS]
            verdicts = [predictor.check_label(one.label) for one in labels]
            own = predictor.own_labels(predictor.table([one.record for one in labels]), verdicts)
            self._add_shadow(
                champion,
                candidate,
                labels=len(labels),
                champion_agreed=sum(bool(one.agreement) for one in labels),
                candidate_agreed=sum(map(predictor.agrees, verdicts, own)),
            )

    def _keep(self) -> None:
        while True:
            time.sleep(_SECONDS)
            with self._taking:
                pending, self._pending = self._pending, defaultdict(list)
                self._requests.clear()
            for seen in pending.values():
                try:
                    model = seen[-1].model
                    own = [one for one in seen if one.model is model]
                    if model.predictor.profile:
                        self._count_drift(model, model.predictor.profile, own)
                    self._run_shadow(model, own)
                except Exception as error:
                    # Without its message, which may quote a record.
                    log.error("Some served answers were not counted (%s).", type(error).__name__)

    def _count_drift(self, model: Model, profile: Profile, seen: list[_Seen]) -> None:
        tables = [one.table.spread(_MOST_ROWS) for one in seen]
        values = {
            field.name: [value for table in tables for value in field.parse(table)]
            for field in model.predictor.watched
        }
        # An option may change the scale on which it answers.
        values[PREDICTIONS] = [own for one in seen if not one.options for own in one.predictions]
        new = {
            name: {"rows": len(values[name]), "counts": column.count(values[name])}
            for name, column in profile.columns.items()
        }
        with self._counts.changing(model.name, "drift", of=profile.key) as tally:
            days, today = tally.get("days", {}), now()[:10]
            days[today] = _sum([new, days[today]]) if today in days else new
            window: list[str] = []
            for day in sorted(days, reverse=True):
                has_enough = sum(_rows(days[one]) for one in window) >= _WINDOW_ROWS
                if not has_enough and day >= now(days_ago=_WINDOW_DAYS)[:10]:
                    window.append(day)
            tally["days"] = {day: days[day] for day in window}
            counts = _sum(list(tally["days"].values()))
            tally["result"] = {
                "from": window[-1],
                "to": today,
                "rows": _rows(counts),
                "columns": profile.findings(counts),
            }

    def _run_shadow(self, champion: Model, seen: list[_Seen]) -> None:
        started, candidate = time.monotonic(), self._models.candidate(champion.name)
        if candidate is None or started < self._shadow_rests_until:
            return
        answers = same = refused = 0
        for one in seen:
            try:
                own = candidate.predictor.answer("predict", one.table, one.options)
            except SiteriskError:  # it may need another column
                refused += len(one.predictions)
            else:
                pairs = zip(own, one.predictions, strict=False)
                same += sum(answer["prediction"] == served for answer, served in pairs)
            answers += len(one.predictions)
            if time.monotonic() > started + _SECONDS * _SHADOW_SHARE:
                break
        self._shadow_rests_until = started + (time.monotonic() - started) / _SHADOW_SHARE
        self._add_shadow(champion, candidate, answers=answers, same=same, refused=refused)

    def _add_shadow(self, champion: Model, candidate: Model, **counts: int) -> None:
        versions = [champion.version, candidate.version]
        with self._counts.changing(champion.name, "shadow", of=versions) as tally:
            tally |= {name: tally.get(name, 0) + count for name, count in counts.items()}


def _rows(counts: Counts) -> int:
    return max(one["rows"] for one in counts.values())


def _sum(parts: list[Counts]) -> Counts:
    return {
        name: {
            "rows": sum(part[name]["rows"] for part in parts),
            "counts": list(map(sum, zip(*(part[name]["counts"] for part in parts), strict=True))),
        }
        for name in parts[0]
    }
