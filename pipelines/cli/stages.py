"""Commands that DVC and the worker run."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click

from pipelines.cli.shared import open_stores, say
from pipelines.processes import PARENT, exit_with_parent
from siterisk.runtime.events import EVENTS, emit
from siterisk.workspace import Workspace

_YIELDING = 10  # to a service on the same cores


@click.group(hidden=True)
def stage() -> None:
    """One step of the pipeline. Run `dvc repro` or `siterisk train` instead."""
    exit_with_parent(also_direct_parent=True)


@contextmanager
def _announced(name: str) -> Iterator[None]:
    if os.environ.get(PARENT):  # under siterisk, DVC's own lines do not show
        say(f"Running stage '{name}':")
    emit("stage", name=name)
    yield
    emit("stage ended")


@stage.command()
@click.argument("name")
def prepare(name: str) -> None:
    from pipelines.stages.commands import prepare_stage

    with _announced(f"prepare@{name}"):
        prepare_stage(Workspace.around(), name)


@stage.command()
@click.argument("name")
def train(name: str) -> None:
    from pipelines.stages.commands import train_stage
    from pipelines.stages.experiments import own_run

    workspace = Workspace.around()
    run = nullcontext() if EVENTS in os.environ else own_run(workspace, name)
    with run, _announced(f"train@{name}"):
        train_stage(workspace, name)


@stage.command()
@click.argument("name")
@click.argument("run_id")
def retrain(name: str, run_id: str) -> None:
    from pipelines.stages import retrain as retraining

    os.nice(_YIELDING)
    click.echo(json.dumps(retraining.retrain(open_stores(), name, run_id)))


@stage.command()
@click.argument("job_id")
def job(job_id: str) -> None:
    from pipelines.worker.jobs import carry_out
    from siterisk.store.jobs import JobRequest

    request = JobRequest.model_validate_json(sys.stdin.buffer.read())
    os.nice(_YIELDING if request.action == "train" else 0)
    click.echo(json.dumps(carry_out(open_stores(), request, job_id)))


COMMANDS = [stage]
