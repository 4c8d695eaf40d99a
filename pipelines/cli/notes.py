"""Commands for stored notes and their sites."""

import json
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.shared import (
    FILE,
    dates_option,
    given,
    open_stores,
    person,
    printable,
    say,
    sheet_option,
)
from siterisk.errors import SiteriskError

if TYPE_CHECKING:
    from siterisk.notes.weeks import StoredWeeks

_NUMBER = click.IntRange(1, 2**31 - 1)
_NAMED_ROWS = 20
_json_option = click.option("--json", "as_json", is_flag=True, help="Everything, for programs.")


def _weeks(name: str) -> "StoredWeeks":
    from siterisk.model import load
    from siterisk.notes.weeks import StoredWeeks

    return StoredWeeks(open_stores(name), load(name))


@click.group()
def notes() -> None:
    """Add, list, correct or remove a site-risk model's stored notes."""


@notes.command()
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--site", metavar="COL", help="The column of sites, if it is not `site`.")
@click.option("--date", metavar="COL", help="The column of dates, if it is not `date`.")
@click.option("--text", metavar="COL", help="The column of notes, if it is not `text`.")
@click.option("--id", metavar="COL", help="The column of the notes' own ids, if it is not `id`.")
@click.option("--replace", metavar="UPLOAD", type=_NUMBER, help="Remove this earlier upload.")
@click.option("--confirm", is_flag=True, help="Also store the rows that would be questioned.")
@sheet_option
@dates_option
@_json_option
def add(
    name: str, file: Path, replace: int | None, confirm: bool, as_json: bool, **reading: Any
) -> None:
    """Store a file's notes. Those that are stored already count once."""
    from siterisk.notes.adding import add_notes
    from siterisk.tables.reading import read_table

    table = read_table(file, reading.pop("sheet"), reading.pop("dates")).aliased(given(reading))
    weeks = _weeks(name)
    added = add_notes(weeks.stores, weeks.model, table, person(), confirm, replace)
    if as_json:
        click.echo(json.dumps(added, indent=1))
        return
    if added["upload"]:
        say(
            f"Upload {added['upload']}, dated {added['first_day']} to {added['last_day']}: "
            f"{added['new']:,} new, {added['corrected']:,} corrected, "
            f"{added['known']:,} repeated or stored already."
        )
        if added["ids_ignored"]:
            say("Some of its ids name other notes, so site, date and text tell its notes apart.")
        if added["replaced"]:
            say(f"It replaces upload {added['replaced']}. Notes removed: {added['removed']:,}.")
    if like := added["resembles"]:
        say(f"It has the texts of upload {like}. To correct that, add it with `--replace {like}`.")
    _name_rows(added["set_aside"], "set aside until you correct them")
    _name_rows(added["questioned"], "not stored until you correct them or give `--confirm`")


def _name_rows(rows: list[dict[str, Any]], fate: str) -> None:
    by_reason = defaultdict(list)
    for one in rows:
        by_reason[one["reason"]].append(str(one["row"]))
    if rows:
        say(f"Rows {fate} ({len(rows):,}):")
    for reason, places in list(by_reason.items())[:_NAMED_ROWS]:
        listed = ", ".join(places[:_NAMED_ROWS]) + ", …" * (len(places) > _NAMED_ROWS)
        say(f"  Row {listed}: {reason}")


@notes.command("list")
@click.argument("name")
@click.option("--site", help="Only this site's notes.")
@click.option("--count", type=_NUMBER, default=20, show_default=True, help="How many to show.")
@_json_option
def list_notes(name: str, site: str | None, count: int, as_json: bool) -> None:
    """Show the latest uploads and notes, with their numbers."""
    from siterisk.notes.changes import listing

    found = listing(open_stores(name), name, site, None, count)
    lines = [f"{found['count']:,} notes are stored."]
    lines += [
        f"Upload {one['id']}: {one['name']}, {one['notes']:,} notes, by {one['who']} at {one['at']}"
        for one in found["uploads"]
    ]
    lines += [
        f"Note {one['id']}: {one['site']}, {one['date']}: {one['text']}" for one in found["notes"]
    ]
    click.echo(json.dumps(found, indent=1) if as_json else "\n".join(map(printable, lines)))


def _change(form: str, options: dict[str, Any]) -> dict[str, Any]:
    from siterisk.notes import changes
    from siterisk.settings import validated

    change = validated(getattr(changes, form), given(options), "notes")
    return change.apply(open_stores(change.model), person())


@notes.command()
@click.argument("model", metavar="NAME")
@click.option("--upload", type=_NUMBER, help="Remove its notes, but for those of other uploads.")
@click.option("--note", "notes", type=_NUMBER, multiple=True, help="Erase this note for good.")
def remove(**options: Any) -> None:
    """Remove an upload, or erase notes and the labels that hold their text."""
    if bool(options["upload"]) == bool(options["notes"]):
        raise SiteriskError("Give either `--upload` or `--note`. `siterisk notes list` has both.")
    done = _change("Removal" if options["upload"] else "Erasure", options)
    say(f"Notes removed: {done['notes']:,}. Labels erased: {done.get('labels', 0):,}.")


@notes.command()
@click.argument("model", metavar="NAME")
@click.argument("note", type=_NUMBER)
@click.option("--site", help="Its right site.")
@click.option("--date", metavar="YYYY-MM-DD", help="Its right date.")
@click.option("--text", help="Its right text.")
def correct(**options: Any) -> None:
    """Give a note another site, date or text."""
    _change("Correction", options)
    say(f"Corrected note {options['note']}.")


@notes.command("rename-site")
@click.argument("model", metavar="NAME")
@click.argument("site")
@click.argument("name", metavar="NEW")
@click.option("--merge", is_flag=True, help="NEW is another site, and the two become one.")
def rename_site(**options: Any) -> None:
    """Rename a site, or merge it into another. Notes under the old name still find it."""
    say(printable(f"Its notes are now those of {_change('Renaming', options)['site']}."))


@notes.command("close-site")
@click.argument("model", metavar="NAME")
@click.argument("site")
@click.option("--reopen", is_flag=True, help="Put it back into the ranking.")
def close_site(reopen: bool, **options: Any) -> None:
    """Take a finished site out of the ranking. Its notes stay."""
    site = _change("Closing", options | {"closed": not reopen})["site"]
    say(printable(f"{site} is {'open' if reopen else 'closed'}."))


@click.command()
@click.argument("name")
@click.option("-o", "--output", type=FILE, help="A .csv or .xlsx file, or .html for the report.")
@click.option("--report", is_flag=True, help="The weekly report: one row for each site, by rank.")
@click.option("--site", help="Only this site.")
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), help="As of this day.")
def sites(
    name: str, output: Path | None, report: bool, site: str | None, until: datetime | None
) -> None:
    """Write the weeks of the stored notes, as `predict` would, or the weekly report."""
    from siterisk.model import load
    from siterisk.notes.report import Report
    from siterisk.registry import open_registry
    from siterisk.runtime.results import answer_columns
    from siterisk.tables.writing import write_table

    weeks, day = _weeks(name), until.date() if until else None
    is_page = output is not None and output.suffix.lower() in (".html", ".htm")
    if not weeks.stores.notes.count(name):
        raise SiteriskError(f"{name} has no notes. Add some with `siterisk notes add {name} FILE`.")
    if not (report or is_page):
        table = weeks.table(site and weeks.stores.sites.named(name, site))
        table.source = name
        write_table([answer_columns(weeks.model, "predict", table, given({"until": day}))], output)
        return
    champions = open_registry(weeks.stores.workspace).champions().values()
    made = Report(
        weeks, [load(one.name) for one in champions if one.kind == "site-forecast"], site, day
    )
    if output and is_page:
        output.write_text(made.page(), "utf-8")
    else:
        write_table([made.columns()], output)


COMMANDS = [notes, sites]
