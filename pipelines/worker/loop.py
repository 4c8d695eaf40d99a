"""The worker: takes retraining runs and other jobs from the queue."""

import time
from collections.abc import Callable
from logging import getLogger
from typing import Any, NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer

from pipelines.release.promotion import Promotions
from pipelines.worker.job_process import run_to_its_end
from pipelines.workspace.policies import PolicyWatch
from siterisk.errors import SiteriskError
from siterisk.store import queue
from siterisk.store.stores import Stores

log = getLogger(__name__)
_POLL_SECONDS = 0.5
_MOST_WORKERS = 100
_STRANDED_POLLS = 10
Outcome = dict[str, Any]


def work(stores: Stores) -> NoReturn:
    """A worker's name is a lock, so others can tell when it is gone, and take its runs."""
    while True:
        # In one workspace a second worker stands by: they would only share the cores.
        for slot in range(_MOST_WORKERS if stores.is_shared else 1):
            with stores.try_lock(name := f"worker-{slot}", vital=True) as is_ours:
                if is_ours:
                    _Worker(stores, name).work()
        time.sleep(_POLL_SECONDS)


class _Worker:
    def __init__(self, stores: Stores, name: str) -> None:
        self._stores, self._name = stores, name
        self._runs, self._policies = queue.RetrainingQueue(stores), PolicyWatch(stores)
        self._active: set[str] = set()
        self._met: set[str] = set()
        self._idle_polls: dict[str, int] = {}

    def work(self) -> NoReturn:
        self._policies.refresh()
        self._launch()
        while True:
            try:
                self._stores.workspace.store("heartbeat").touch()  # for a liveness probe
                self._queue_due_runs()
                self._recover_runs()
                self._policies.refresh()
            except (SiteriskError, OSError) as error:
                log.error("%s", error)
                time.sleep(5)
            time.sleep(_POLL_SECONDS)

    def _queue_due_runs(self) -> None:
        """A kill may have fallen between storing the labels and queueing their run."""
        for model in self._stores.decisions.models():
            if model not in self._met:
                Promotions(self._stores, model).catch_up()
                self._met.add(model)
            run_id = self._runs.request_if_due(model)
            # One that failed without a trace in our tables would keep its id for ever.
            if run_id and self._runs.run(run_id)["state"] == "failed":
                self._stores.taken_labels.give_back(model, run_id)

    def _recover_runs(self) -> None:
        owners = self._runs.owners()
        for owner in set(owners.values()) - {self._name}:
            with self._stores.try_lock(owner) as is_gone:
                if is_gone:
                    DBOS.recover_workflows([owner])
        # DBOS leaves a run pending if it could not store its end, as on a full disk.
        self._idle_polls = {
            run_id: self._idle_polls.get(run_id, 0) + 1
            for run_id, owner in owners.items()
            if owner == self._name and run_id not in self._active
        }
        if not self._active and max(self._idle_polls.values(), default=0) > _STRANDED_POLLS:
            DBOS.recover_workflows([self._name])

    def _carry_out(self, task: Callable[[str], Outcome]) -> Outcome:
        self._active.add(run_id := DBOS.workflow_id or "")
        try:
            return task(run_id)
        finally:
            self._active.discard(run_id)

    def _retrain(self, model: str, run_id: str) -> Outcome:
        # Twice, in case only a part of the run was killed.
        outcome = run_to_its_end(self._stores, run_id, ("retrain", model, run_id), attempts=2)
        if outcome["state"] == "failed":
            self._stores.taken_labels.give_back(model, run_id)
            log.error("The labels of run %s wait for the next.", run_id)
        return outcome

    def _launch(self) -> None:
        DBOS(
            config={
                "name": queue.APPLICATION,
                "system_database_url": queue.queue_url(self._stores),
                "application_version": queue.APPLICATION_VERSION,
                "executor_id": self._name,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "ERROR",
            }
        )

        @DBOS.step(name="run")
        def run(model: str) -> Outcome:
            return self._carry_out(lambda run_id: self._retrain(model, run_id))

        @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=None)
        def retrain(model: str, reason: str) -> Outcome:
            return run(model)

        @DBOS.step(name="carry out")
        def carry_out(request: str) -> Outcome:
            return self._carry_out(
                lambda job_id: run_to_its_end(self._stores, job_id, ("job", job_id), request)
            )

        @DBOS.workflow(name=queue.JOB_WORKFLOW, max_recovery_attempts=None)
        def job(model: str, action: str, request: str) -> Outcome:
            return carry_out(request)

        DBOS.launch()
        for name in (queue.QUEUE, queue.QUICK_QUEUE):
            # One run at a time for each worker, and for each model.
            DBOS.register_queue(
                name,
                worker_concurrency=1,
                partition_concurrency=1,
                polling_interval_sec=_POLL_SECONDS,
            )
