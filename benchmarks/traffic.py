"""Clients that keep asking and labelling while things break."""

import json
import random
import threading
import time
from collections import Counter

import httpx


class _Clients:
    def __init__(self, replicas: list[httpx.Client], threads: int) -> None:
        self.replicas, self.replies = replicas, Counter()
        self._ending, self._counting = threading.Event(), threading.Lock()
        self._threads = [
            threading.Thread(target=self._work, args=[random.Random(seed)], daemon=True)
            for seed in range(threads)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failure, *_) -> None:
        self._ending.set()
        for thread in self._threads:
            thread.join(0 if failure else 600)

    def _post(self, replicas: list[httpx.Client], route: str, **body) -> dict | None:
        """To the first that can be reached, as a load balancer would."""
        reply = None
        for replica in replicas:
            try:
                reply = replica.post(route, json={"model": "injury"} | body)
                break
            except httpx.TransportError:
                continue
        with self._counting:
            self.replies[reply.status_code if reply else "unreachable"] += 1
        return reply.json() if reply and reply.is_success else None


class Questions(_Clients):
    def __init__(self, replicas, records: list[dict], failover: bool, threads: int = 2) -> None:
        super().__init__(replicas, threads)
        self._records, self._tried = records, len(replicas) if failover else 1
        self.answers: set[tuple[int, int, str]] = set()

    def _work(self, chance: random.Random) -> None:
        while not self._ending.wait(0.02):
            row, replicas = (
                chance.randrange(len(self._records)),
                chance.sample(self.replicas, self._tried),
            )
            if reply := self._post(replicas, "/predict", records=[self._records[row]]):
                shares = json.dumps(reply["predictions"][0]["probabilities"])
                self.answers.add((reply["version"], row, shares))


class Labellers(_Clients):
    """Each sends a few keyed labels until they are acknowledged, and now and then once more."""

    def __init__(self, replicas, records: list[dict]) -> None:
        super().__init__(replicas, threads=4)
        self._records, self._taken, self._allowed = records, 0, 0
        self.acknowledged: set[str] = set()

    def allow(self, count: int) -> None:
        self._allowed = min(count, len(self._records))

    def _work(self, chance: random.Random) -> None:
        while not (self._ending.is_set() and self._taken == self._allowed):
            with self._counting:
                first, self._taken = (
                    self._taken,
                    min(self._taken + chance.randint(1, 5), self._allowed),
                )
                rows = self._records[first : self._taken]
            labels = [{"record": row, "label": row["severity"], "key": row["case"]} for row in rows]
            time.sleep(0.3)
            while labels:
                if self._post([chance.choice(self.replicas)], "/feedback", labels=labels):
                    self.acknowledged.update(row["case"] for row in rows)
                    if chance.random() > 0.1:
                        break
                time.sleep(0.3)
