"""Commands for the label store."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from siterisk.errors import SiteriskError

if TYPE_CHECKING:
    from siterisk.store.stores import Stores

_LABEL_ID = click.IntRange(1, 2**31 - 1)


@click.group()
def labels() -> None:
    """Export, import, retract or erase experts' labels."""


@labels.command()
@click.argument("name")
@output_option
def export(name: str, output: Path | None) -> None:
    """Write a model's feedback log as CSV or Excel, retracted labels too."""
    from pipelines.label_sheets import log_columns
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
    from pipelines.label_sheets import sheet_labels
    from siterisk.model import load
    from siterisk.store.queue import RetrainingQueue
    from siterisk.tables.reading import read_table

    stores, model = open_stores(name), load(name)
    table, history = read_table(file, sheet, dates), stores.labels.history(name)
    new, passed_over = sheet_labels(model.predictor, table, history, reviewer or person())
    stored = sum(stores.labels.add(name, own, who, model.version) for who, own in new.items())
    say(" ".join([f"Stored {stored:,} labels.", *passed_over]))
    if run_id := RetrainingQueue(stores).request_if_due(name):
        say(f"Queued the retraining run {run_id}, for `siterisk serve` or `siterisk worker`.")


@labels.command()
@click.argument("name")
@click.argument("ids", metavar="[ID]...", type=_LABEL_ID, nargs=-1)
@click.option("--reviewer", help="Every label of this reviewer.")
def retract(name: str, ids: tuple[int, ...], reviewer: str | None) -> None:
    """Withdraw labels, and queue a retraining run without them."""
    if not ids and reviewer is None:
        raise SiteriskError(
            f"Give ids or `--reviewer`. `siterisk labels export {name}` shows both."
        )
    stores = open_stores(name)
    _withdrawn(stores, name, stores.labels.retract(name, person(), ids, reviewer))


@labels.command()
@click.argument("name")
@click.argument("label_id", metavar="ID", type=_LABEL_ID)
def erase(name: str, label_id: int) -> None:
    """Delete a label's record from the store, and retract every label on it."""
    stores = open_stores(name)
    stores.served.erase(name, stores.labels.record(name, label_id))
    _withdrawn(stores, name, stores.labels.erase(name, person(), label_id))


def _withdrawn(stores: "Stores", name: str, count: int) -> None:
    from siterisk.store.queue import RetrainingQueue

    if not count:
        raise SiteriskError(f"No standing label matches. See `siterisk labels export {name}`.")
    run_id = RetrainingQueue(stores).request(name, "retracted labels")
    say(f"Withdrew {count:,} labels, and queued the retraining run {run_id}.")


COMMANDS = [labels]
