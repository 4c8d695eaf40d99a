"""Runs a queued job in a fresh process, whose crash or memory cannot harm the worker."""

import json
import subprocess
import time
from contextlib import suppress
from logging import getLogger
from typing import Any

from dbos import DBOS
from sqlalchemy.exc import SQLAlchemyError

from pipelines.processes import SITERISK, child_environment
from siterisk.errors import UnavailableError
from siterisk.runtime.events import EVENTS, Event, following
from siterisk.store.queue import PROGRESS
from siterisk.store.stores import Stores

log = getLogger(__name__)
_PATIENCE_SECONDS = 30 * 60  # with a store that is down


def run_to_its_end(
    stores: Stores, run_id: str, stage: tuple[str, ...], given: str = "", attempts: int = 1
) -> dict[str, Any]:
    """An attempt that met a store's outage does not count, for half an hour."""
    deadline, pause = None, 2
    while True:
        try:
            code, outcome = _run_once(stores, run_id, stage, given)
        except OSError as error:
            code = UnavailableError.exit_code
            outcome = {"state": "failed", "error": f"{error}. Check the worker's disk."}
        if code == UnavailableError.exit_code:
            deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
        if code != UnavailableError.exit_code or time.monotonic() > (deadline or 0):
            attempts -= 1
        if not (code and attempts):
            return outcome
        time.sleep(pause)
        pause = min(2 * pause, 15)


def _run_once(
    stores: Stores, run_id: str, stage: tuple[str, ...], given: str
) -> tuple[int, dict[str, Any]]:
    log.info("Run %s has started.", run_id)
    output, events = (
        stores.workspace.store("logs", f"{run_id}.{end}") for end in ("log", "events")
    )
    errors: list[str] = []
    progress: list[Event] = []

    def take(new: list[Event]) -> None:
        errors.extend(one["message"] for one in new if one["event"] == "error")
        progress.extend([one for one in new if one["event"] == "progress"][-1:])

    with (
        output.open("w") as messages,
        following(events, take),
        subprocess.Popen(
            [*SITERISK, "stage", *stage],
            cwd=stores.workspace.root,
            env=child_environment() | {EVENTS: str(events)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
            process_group=0,
        ) as process,
    ):
        printed = _wait(process, given, progress)
    events.unlink(missing_ok=True)
    if process.returncode == 0:
        outcome = json.loads(printed.splitlines()[-1])
        log.info("Run %s: version %s %s.", run_id, outcome["version"], outcome["outcome"])
        return 0, outcome | {"state": "finished"}
    # The first error is the cause. DVC's and our own follow from it.
    cause = errors[0] if errors else f"It ended with code {process.returncode}."
    log.error("Run %s failed. See .siterisk/logs/%s.", run_id, output.name)
    error = f"{cause} (See the worker's .siterisk/logs/{output.name}.)"
    return process.returncode, {"state": "failed", "error": error}


def _wait(process: subprocess.Popen[bytes], given: str, progress: list[Event]) -> bytes:
    """What it prints. Meanwhile its latest progress goes to the queue."""
    unsent, shown = given.encode() or None, None
    while True:
        try:
            return process.communicate(unsent, timeout=1)[0]
        except subprocess.TimeoutExpired:
            unsent = None
        if progress and progress[-1] != shown:
            shown = progress[-1]
            with suppress(SQLAlchemyError):  # on a full disk, the run itself says what is wrong
                DBOS.set_event(PROGRESS, {key: shown[key] for key in ("step", "done", "of")})
