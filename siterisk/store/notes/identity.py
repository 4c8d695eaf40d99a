"""Which stored notes are one note, and so which of them count."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from siterisk.store.database import among, in_parts
from siterisk.store.tables import notes, sites
from siterisk.tables.cells import category_key
from siterisk.tables.identity import digest

Row = dict[str, Any]
STANDING = ~(notes.c.erased | notes.c.superseded | notes.c.repeated)
PLAIN = notes.c[
    "id",
    "fingerprint",
    "own_id",
    "site",
    "day",
    "latest_day",
    "text",
    "upload",
    "erased",
    "superseded",
    "repeated",
]


@dataclass(frozen=True)
class NewNote:
    site: str
    day: str
    text: str
    own_id: str = ""


def fingerprint(site: str, day: str, text: str) -> str:
    return str(digest("\x1f".join([category_key(site), day, category_key(text)])))


def site_names(connection: sa.Connection, model: str) -> dict[str, str]:
    """Each site's name, by every key under which its notes have come."""
    query = sa.select(sites.c.key, sites.c.name).filter_by(model=model)
    return {key: name for key, name in connection.execute(query)}  # noqa: C416


def rows_with(
    connection: sa.Connection, model: str, column: str, values: Iterable[Any]
) -> list[Row]:
    return among(
        connection, sa.select(*PLAIN).where(notes.c.model == model), notes.c[column], values
    )


def update(connection: sa.Connection, ids: Iterable[int], **values: Any) -> None:
    for part in in_parts(set(ids)):
        connection.execute(notes.update().where(notes.c.id.in_(part)).values(**values))


def settle(connection: sa.Connection, model: str, changed: list[Row]) -> None:
    """Decides again which notes count, among those that share an id or a day with the changed."""
    versions = rows_with(connection, model, "own_id", {row["own_id"] for row in changed} - {""})
    versions.sort(key=lambda row: (row["upload"], row["id"]))
    latest = {row["own_id"]: row["id"] for row in versions}
    _flag(connection, versions, "superseded", {row["id"] for row in versions} - {*latest.values()})

    rows = rows_with(connection, model, "day", {row["day"] for row in changed + versions})
    names, seen, repeated = site_names(connection, model), set(), set()
    # Notes with ids of their own are different notes, however alike.
    for row in sorted(rows, key=lambda row: (not row["own_id"], row["id"])):
        if not (row["erased"] or row["superseded"]):
            content = (names[row["site"]], row["day"], category_key(row["text"]))
            if content in seen and not row["own_id"]:
                repeated.add(row["id"])
            seen.add(content)
    _flag(connection, rows, "repeated", repeated)


def _flag(connection: sa.Connection, rows: list[Row], flag: str, raised: set[int]) -> None:
    for value in (True, False):
        wrong = (row["id"] for row in rows if (row["id"] in raised) == value != row[flag])
        update(connection, wrong, **{flag: value})
