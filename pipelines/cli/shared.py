"""What several commands have in common."""

from getpass import getuser
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from siterisk.errors import SiteriskError
from siterisk.runtime.deployment import check_stores_belong_together
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from siterisk.store.stores import Stores

FILE = click.Path(dir_okay=False, path_type=Path)

sheet_option = click.option("--sheet", metavar="NAME", help="The sheet, in a workbook of several.")
dates_option = click.option(
    "--dates",
    type=click.Choice(["day-first", "month-first"]),
    help="How to read dates such as 01/02/2024.",
)
output_option = click.option(
    "-o", "--output", type=FILE, help="A .csv or .xlsx file, in place of standard output."
)


def say(message: str) -> None:
    click.echo(message, err=True)


def printable(text: str) -> str:
    """A user's text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value not in (None, ())}


def open_stores(name: str | None = None) -> "Stores":
    """The stores around us. With a name, that model must exist."""
    from siterisk.store.stores import Stores

    check_stores_belong_together()
    stores = Stores(Workspace.around())
    if name is not None:
        from siterisk.workspace.status import known_models

        known_models(stores, name)
    return stores


def person() -> str:
    try:
        return getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unnamed user"


def refuse_overwriting(file: Path, output: Path | None) -> None:
    if output and output.exists() and file.exists() and output.samefile(file):
        raise SiteriskError(f"That would overwrite {file.name}. Give `-o` another file.")
