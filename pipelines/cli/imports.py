"""The command that imports public files."""

from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import click

from pipelines.cli.shared import FILE, refuse_overwriting, say
from siterisk.errors import SiteriskError
from siterisk.workspace import Workspace

_SOURCES = {
    "osha-severe-injuries": "pipelines.importers.severe_injuries:import_file",
    "osha-investigations": "pipelines.importers.investigations:import_file",
}


@click.command("import")
@click.argument("source", type=click.Choice(list(_SOURCES)))
@click.argument("place", metavar="FILE|URL")
@click.option("--name", help="The model's name; by default osha-types or osha-severity.")
@click.option(
    "--industries",
    type=click.Choice(["construction", "other", "all"]),
    default="construction",
    show_default=True,
)
@click.option("-o", "--output", type=FILE, help="Only write the data set, to a .csv or .xlsx file.")
def import_file(
    source: str, place: str, name: str | None, industries: str, output: Path | None
) -> None:
    """Add a model whose data is one of OSHA's public files, as it is published."""
    from pipelines.cli import display
    from pipelines.importers.base import fetched
    from pipelines.workspace.add import add_model
    from siterisk.tables.frames import flat_columns
    from siterisk.tables.reading import read_chunks
    from siterisk.tables.writing import write_table

    workspace = None if output else Workspace.around()
    with fetched(place) as file:
        refuse_overwriting(file, output)
        found = resolve_name(_SOURCES[source])(read_chunks(file), industries)
    say(f"Kept {len(found.rows):,} rows.")
    for line in [
        *(f"Left out {count:,} {why}." for why, count in found.left_out.items()),
        *found.notes,
    ]:
        say(line)
    if not found.rows:
        raise SiteriskError("No row is left. Check the file, or try `--industries all`.")
    if workspace is None:
        write_table([flat_columns(found.rows)], output)
        return
    with TemporaryDirectory() as folder:
        write_table([flat_columns(found.rows)], file := Path(folder, f"{source}.csv"))
        prepared = add_model(workspace, name or found.name, file, found.kind, found.roles)
    say(display.data_set(prepared.data))
    say(f"Its settings are in params.yaml. Next: `siterisk train {name or found.name}`.")


COMMANDS = [import_file]
