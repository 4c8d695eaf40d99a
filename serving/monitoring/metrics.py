"""What /metrics tells Prometheus."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.process_collector import ProcessCollector
from prometheus_client.registry import Collector

from serving.models import ServedModels
from siterisk.errors import UnavailableError
from siterisk.model import Model
from siterisk.predictor import Answer

if TYPE_CHECKING:
    from serving.database_actions import DatabaseActions

_BUCKETS = (0.001, 0.005, 0.025, 0.05, 0.1, 0.5, 2.5, 10)
_GAUGES = {
    "version": ("The version served", ["model"]),
    "failed_to_load": ("A champion that is not served", ["model", "version"]),
    "store_up": ("Whether a store answers", ["store"]),
    "queue_age_seconds": ("Age of the oldest run in that state", ["model", "state"]),
    "labels_waiting": ("Labels that no version has seen", ["model"]),
    "drift": ("Distance of a drifted column from its training profile", ["model", "column"]),
}
Reading = tuple[str, list[str], float]


class Metrics(Collector):
    def __init__(self, models: ServedModels) -> None:
        self._models, self._registry = models, CollectorRegistry()
        self.database: DatabaseActions | None = None
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        by = ["model", "version"]
        seconds = Histogram(
            "siterisk_request_seconds",
            "Time to answer a POST route",
            ["route", "status", *by],
            registry=self._registry,
            buckets=_BUCKETS,
        )
        answers = Counter(
            "siterisk_answers", "Answers served", [*by, "needs_review"], registry=self._registry
        )
        self._seconds, self._answers = cache(seconds.labels), cache(answers.labels)

    def observe(self, operation: str, status: int, name: str, seconds: float) -> None:
        """`name` is a served model's or "", so that callers cannot make up series."""
        version = self._models.get(name).version if name else ""
        self._seconds(f"/{operation}", status, name, version).observe(seconds)

    def count(self, model: Model, answers: list[Answer]) -> None:
        flagged = sum(bool(one.get("needs_review")) for one in answers)
        self._answers(model.name, model.version, "true").inc(flagged)
        self._answers(model.name, model.version, "false").inc(len(answers) - flagged)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges = {
            name: GaugeMetricFamily(f"siterisk_{name}", meaning, labels=labels)
            for name, (meaning, labels) in _GAUGES.items()
        }
        for name, labels, value in self._readings():
            gauges[name].add_metric(labels, value)
        yield from gauges.values()

    def _readings(self) -> Iterator[Reading]:
        for name, version in self._models.versions().items():
            yield "version", [name], version
        for failure in self._models.failures():
            yield "failed_to_load", [failure["name"], str(failure["version"])], 1
        if self._models.registry_is_up is not None:
            yield "store_up", ["registry"], self._models.registry_is_up
        if self.database:
            try:
                yield from [*self._stored(self.database), ("store_up", ["database"], 1)]
            except UnavailableError:
                yield "store_up", ["database"], 0

    def _stored(self, database: "DatabaseActions") -> Iterator[Reading]:
        runs, now = database.queue.unfinished(), datetime.now(UTC)
        for name in database.stores.decisions.models():
            for state in ("queued", "running"):
                times = [
                    datetime.fromisoformat(run["queued_at"])
                    for run in runs
                    if (run["model"], run["state"]) == (name, state)
                ]
                age = now - min(times, default=now)
                yield "queue_age_seconds", [name, state], age.total_seconds()
            yield "labels_waiting", [name], database.stores.taken_labels.waiting(name)
            drift = database.stores.monitor_counts.get(name, "drift").get("result", {})
            for one in drift.get("columns", []):
                if one["drifted"]:
                    yield "drift", [name, one["column"]], one["distance"]

    def text(self) -> bytes:
        return generate_latest(self._registry)
