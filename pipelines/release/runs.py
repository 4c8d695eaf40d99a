"""A training's MLflow run. It opens when a stage starts, and follows the stages' events."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from pipelines.processes import PYTHON_MODULE
from siterisk.errors import SiteriskError
from siterisk.registry.versions import Registry
from siterisk.runtime.events import EVENTS, Event, emit, following

if TYPE_CHECKING:
    from mlflow import MlflowClient

KILLED = "It was killed before it ended, by a person or for lack of memory."
_LOCKED = "holds_training_lock"


class TrainingRun:
    """A block that ends in an error leaves the run failed. If no stage ran, there is none."""

    def __init__(self, registry: Registry, name: str, title: str, is_locked: bool = False) -> None:
        self.registry, self.name, self.id = registry, name, ""
        self._title, self._is_locked, self._started = title, is_locked, _now()
        self._trials: dict[int, dict[str, Any]] = {}
        self._losses, self._has_ended = 0, False
        self._stage: str | None = None
        self._cause: str | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self.id and not self._has_ended:
            stopped = "It was stopped." if isinstance(error, KeyboardInterrupt) else None
            with suppress(Exception):  # then the next training ends it
                self.end((stopped or self._cause or str(error) or repr(error)) if error else None)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()

    @contextmanager
    def following_stages(self) -> Iterator[None]:
        with ExitStack() as held:
            if EVENTS not in os.environ:
                os.environ[EVENTS] = str(Path(held.enter_context(TemporaryDirectory()), "events"))
                held.callback(os.environ.pop, EVENTS)
            try:
                with following(Path(os.environ[EVENTS]), self._take):
                    yield
            except SiteriskError:
                if self._stage and not self._cause:
                    self._cause = f"The stage {self._stage} failed. {KILLED}"
                    emit("error", message=self._cause)
                raise

    def _take(self, events: list[Event]) -> None:
        for one in events:
            if one["event"] in ("stage", "stage ended"):
                self._stage = one.get("name")
            elif one["event"] == "error":
                self._cause = self._cause or one["message"]
        # An outage of MLflow must not stop the training. What it misses is logged at the end.
        with suppress(Exception):
            self._log_trials([one["trial"] for one in events if one["event"] == "trial"])
            self._log_losses([one["value"] for one in events if one["event"] == "loss"])
        import_module("pipelines.release.tracking")  # it takes seconds, which training can hide

    @contextmanager
    def calling(self) -> Iterator["MlflowClient"]:
        if not self.id:
            self._open()
        with self.registry.calling(only_runs=True) as client:
            yield client

    def _open(self) -> None:
        self._experiment = self.registry.experiment(self.name)
        with self.registry.calling(only_runs=True) as client:
            # Under the training lock, such a run can only be one that died with its machine.
            stranded = f"attributes.status = 'RUNNING' and tags.{_LOCKED} = 'True'"
            for old in client.search_runs([self._experiment], stranded) if self._is_locked else ():
                end_run(client, old.info.run_id, KILLED)
            tags, title = {_LOCKED: str(self._is_locked)}, f"{self.name}: {self._title}"
            self.id = client.create_run(self._experiment, self._started, tags, title).info.run_id
        self._watchdog = subprocess.Popen(
            [*PYTHON_MODULE, "pipelines.release.watchdog", self.registry.workspace.root, self.id],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _log_trials(self, trials: list[dict[str, Any]]) -> None:
        with self.calling() as client:
            for trial in (one for one in trials if one["number"] not in self._trials):
                self._log_trial(client, trial)

    def _log_trial(self, client: "MlflowClient", trial: dict[str, Any]) -> None:
        from mlflow.entities import Metric

        number, is_pruned = trial["number"], trial["pruned"]
        start, end = (int(1_000 * (trial["started"] + at)) for at in (0, trial["seconds"]))
        tags = {"mlflow.parentRunId": self.id, "pruned": str(is_pruned)}
        title = f"trial {number}: {trial['contender']}"
        child = client.create_run(self._experiment, start, tags, title).info.run_id
        loss = Metric("pruned_at_loss" if is_pruned else "validation_loss", trial["loss"], end, 0)
        params = _params({"contender": trial["contender"]} | trial["params"])
        client.log_batch(child, [loss], params)
        client.set_terminated(child, end_time=end)
        self._trials[number] = trial
        if not is_pruned:
            best = min(one["loss"] for one in self._trials.values() if not one["pruned"])
            client.log_metric(self.id, "best_validation_loss", best, end, number)

    def _log_losses(self, losses: list[float]) -> None:
        if losses:
            self._losses += len(losses)
            with self.calling() as client:
                mean = sum(losses) / len(losses)
                client.log_metric(self.id, "training_loss", mean, step=self._losses)

    def log_results(self, report: Path, settings: dict[str, Any]) -> None:
        """Its scores, its settings, and the trials that no event brought."""
        training = json.loads((report / "training.json").read_bytes())
        scores = json.loads((report / "metrics.json").read_bytes())
        self._log_trials(training["trials"])
        from mlflow.entities import Metric

        flat = _flat(scores | {"fit_seconds": training["fit_seconds"]})
        metrics = [Metric(key.removesuffix(".value"), value, _now(), 0) for key, value in flat]
        with self.calling() as client:
            client.log_batch(self.id, metrics, _params(settings))

    def end(self, cause: str | None = None, title: str | None = None) -> None:
        """With a cause, it has failed."""
        with self.registry.calling() as client:
            if title:
                client.update_run(self.id, name=f"{self.name}: {title}")
            end_run(client, self.id, cause)
        self._has_ended = True


def end_run(client: "MlflowClient", run_id: str, cause: str | None) -> None:
    for tag in ("cause", "mlflow.note.content") if cause else ():  # the UI shows the second
        client.set_tag(run_id, tag, str(cause)[:2_000])
    client.set_terminated(run_id, "FAILED" if cause else "FINISHED")


def _now() -> int:
    return int(time.time() * 1_000)


def _flat(nested: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _params(settings: dict[str, Any]) -> list[Any]:
    """Two levels deep at most: below that, keys are users' words, which MLflow may refuse."""
    from mlflow.entities import Param

    params = []
    for section, content in settings.items():
        inner = content if isinstance(content, dict) else {"": content}
        params += [Param(f"{section}.{key}".rstrip("."), str(one)) for key, one in inner.items()]
    return params
