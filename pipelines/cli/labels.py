"""Commands for the label store."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipelines.cli.shared import open_stores, output_option, person, say
from siterisk.errors import SiteriskError

if TYPE_CHECKING:
    from siterisk.store.stores import Stores

_LABEL_ID = click.IntRange(1, 2**62)


@click.group()
def labels() -> None:
    """List, retract or erase experts' labels."""


@labels.command("list")
@click.argument("name")
@output_option
def list_labels(name: str, output: Path | None) -> None:
    """Write a model's labels as a table, retracted ones too."""
    from siterisk.tables.writing import write_table

    rows = open_stores(name).labels.history(name)
    keys = ("id", "at", "reviewer", "label", "version", "prediction_id", "key", "retracted_by")
    columns = {key: [row[key] for row in rows] for key in keys}
    columns["record"] = [json.dumps(row["record"], ensure_ascii=False) for row in rows]
    write_table([columns], output)


@labels.command()
@click.argument("name")
@click.argument("ids", metavar="[ID]...", type=_LABEL_ID, nargs=-1)
@click.option("--reviewer", help="Every label of this reviewer.")
def retract(name: str, ids: tuple[int, ...], reviewer: str | None) -> None:
    """Withdraw labels, and queue a retraining run without them."""
    if not ids and reviewer is None:
        raise SiteriskError(f"Give ids or `--reviewer`. `siterisk labels list {name}` shows both.")
    stores = open_stores(name)
    _withdrawn(stores, name, stores.labels.retract(name, person(), ids, reviewer))


@labels.command()
@click.argument("name")
@click.argument("label_id", metavar="ID", type=_LABEL_ID)
def erase(name: str, label_id: int) -> None:
    """Delete a label's record from the store, and retract every label on it."""
    stores = open_stores(name)
    _withdrawn(stores, name, stores.labels.erase(name, person(), label_id))


def _withdrawn(stores: "Stores", name: str, count: int) -> None:
    from siterisk.store.queue import RetrainingQueue

    if not count:
        raise SiteriskError(f"No standing label matches. See `siterisk labels list {name}`.")
    with stores.workspace.lock("intake"):
        run_id = RetrainingQueue(stores).request(name, "retracted labels")
    say(f"Withdrew {count:,} labels, and queued the retraining run {run_id}.")


COMMANDS = [labels]
