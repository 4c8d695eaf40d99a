"""Commands for the label store."""

import json
from pathlib import Path
from typing import Any

import click

from pipelines.cli.shared import (
    FILE,
    dates_option,
    open_stores,
    output_option,
    person,
    say,
    sheet_option,
)

_LABEL_ID = click.IntRange(1, 2**31 - 1)


@click.group()
def labels() -> None:
    """List, export, import, withdraw or set aside experts' labels."""


@labels.command("list")
@click.argument("name")
@click.option("--reviewer", help="Only this reviewer.")
@click.option(
    "--count",
    type=click.IntRange(0, 2**31 - 1),
    default=20,
    show_default=True,
    help="Labels and cases to show.",
)
@click.option("--json", "as_json", is_flag=True, help="Everything, for programs.")
def list_labels(name: str, reviewer: str | None, count: int, as_json: bool) -> None:
    """Show each reviewer's record, the cases on which they differ, and the latest labels."""
    from pipelines.cli import display
    from siterisk.labels.management import overview
    from siterisk.model import load

    found = overview(open_stores(name), load(name).predictor, reviewer, None, count)
    click.echo(json.dumps(found, indent=1) if as_json else display.label_overview(found))


@labels.command()
@click.argument("name")
@output_option
def export(name: str, output: Path | None) -> None:
    """Write a model's feedback log as CSV or Excel, retracted labels too."""
    from serving.feedback.sheets import log_columns
    from siterisk.tables.writing import write_table

    write_table([log_columns(open_stores(name).labels.history(name))], output)


@labels.command("import")
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--reviewer", help="Who labelled the rows that name no one. By default, you.")
@sheet_option
@dates_option
def import_labels(
    name: str, file: Path, reviewer: str | None, sheet: str | None, dates: Any
) -> None:
    """Store the labels in an expert's spreadsheet. A faulty row stops all of them."""
    from serving.feedback.sheets import import_sheet
    from siterisk.model import load
    from siterisk.store.queue import RetrainingQueue
    from siterisk.tables.reading import read_table

    stores, model = open_stores(name), load(name)
    stored, passed_over = import_sheet(
        stores, model, read_table(file, sheet, dates), reviewer or person()
    )
    say(" ".join([f"Stored {stored:,} labels.", *passed_over]))
    if run_id := RetrainingQueue(stores).request_if_due(name):
        say(f"Queued the retraining run {run_id}, for `siterisk serve` or `siterisk worker`.")


def _choosing(command: Any) -> Any:
    for decorate in (
        click.option("--reason", help="Why, for the log."),
        click.option(
            "--version",
            type=_LABEL_ID,
            help="Every label that this version holds and the champion does not.",
        ),
        click.option("--reviewer", help="Every label of this reviewer."),
        click.argument("ids", metavar="[ID]...", type=_LABEL_ID, nargs=-1),
        click.argument("model", metavar="NAME"),
    ):
        command = decorate(command)
    return command


@labels.command()
@_choosing
def retract(**chosen: Any) -> None:
    """Withdraw labels for good, and queue a retraining run without them."""
    _rule("retract", "Withdrew", chosen)


@labels.command()
@click.argument("model", metavar="NAME")
@click.argument("ids", metavar="ID...", type=_LABEL_ID, nargs=-1, required=True)
def erase(**chosen: Any) -> None:
    """Delete a label's record from the store, and retract every label on its case."""
    _rule("erase", "Withdrew", chosen)


@labels.command("set-aside")
@_choosing
def set_aside(**chosen: Any) -> None:
    """Keep labels out of training until they are released. A reviewer's later ones too."""
    _rule("set-aside", "Set aside", chosen)


@labels.command()
@_choosing
def release(**chosen: Any) -> None:
    """Let labels that are set aside into training."""
    _rule("release", "Released", chosen)


def _rule(action: str, done: str, chosen: dict[str, Any]) -> None:
    from pipelines.release.promotion import Promotions
    from siterisk.labels.management import rule
    from siterisk.settings import validated
    from siterisk.store.jobs import Choice
    from siterisk.store.queue import RetrainingQueue

    stores, choice = (
        open_stores(chosen["model"]),
        validated(Choice, chosen | {"who": person()}, "labels"),
    )
    Promotions(stores, choice.model).catch_up()
    count = rule(stores, action, choice)
    run_id = RetrainingQueue(stores).request_if_due(choice.model)
    run = f"queued the retraining run {run_id}" if run_id else "a retraining run has begun"
    say(f"{done} {count:,} labels, and {run}.")


COMMANDS = [labels]
