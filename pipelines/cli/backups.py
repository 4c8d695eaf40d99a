"""Commands that copy the stores out and back."""

from pathlib import Path

import click

from pipelines.cli.shared import FILE, open_stores, say


@click.command()
@click.argument("file", type=FILE)
def backup(file: Path) -> None:
    """Write labels, decisions, keys and every version to a new .zip file."""
    from pipelines.workspace.backup import back_up

    say(f"Wrote {back_up(open_stores(), file)}. Data sets are DVC's: keep them with `dvc push`.")


@click.command()
@click.argument("file", type=FILE)
def restore(file: Path) -> None:
    """Fill empty stores from a backup."""
    from pipelines.workspace import backup as backups

    say(f"Restored {backups.restore(open_stores(), file)}.")


COMMANDS = [backup, restore]
