"""What /metrics tells Prometheus."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from serving.models import ServedModels

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics(Collector):
    def __init__(self, models: ServedModels) -> None:
        self._models, self._registry = models, CollectorRegistry()
        self._registry.register(self)
        seconds = Histogram(
            "siterisk_request_seconds",
            "Time to answer a POST route",
            ["route", "status"],
            registry=self._registry,
            buckets=_BUCKETS,
        )
        self._series = cache(seconds.labels)

    def observe(self, operation: str, status: int, seconds: float) -> None:
        self._series(f"/{operation}", status).observe(seconds)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        versions = GaugeMetricFamily("siterisk_version", "The version served", labels=["model"])
        for name, version in self._models.versions().items():
            versions.add_metric([name], version)
        yield versions

    def text(self) -> bytes:
        return generate_latest(self._registry)
