"""Commands that DVC and the worker run."""

import json
import os
import sys

import click

from pipelines.cli.shared import open_stores
from siterisk.workspace import Workspace

_YIELDING = 10  # to a service on the same cores


@click.group(hidden=True)
def stage() -> None:
    """One step of the pipeline. Run `dvc repro` or `siterisk train` instead."""
    from pipelines.processes import exit_with_parent

    exit_with_parent(also_direct_parent=True)


@stage.command()
@click.argument("name")
def prepare(name: str) -> None:
    from pipelines.stages.commands import prepare_stage

    prepare_stage(Workspace.around(), name)


@stage.command()
@click.argument("name")
def train(name: str) -> None:
    from pipelines.stages.commands import train_stage

    train_stage(Workspace.around(), name)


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
