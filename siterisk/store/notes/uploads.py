"""Adds and removes uploads. A note stays for as long as any upload holds it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain

import sqlalchemy as sa

from siterisk.errors import NotFoundError
from siterisk.store.database import Database, in_parts, now
from siterisk.store.notes.identity import (
    PLAIN,
    NewNote,
    Row,
    fingerprint,
    rows_with,
    settle,
    site_names,
    update,
)
from siterisk.store.notes.sites import forget_unused_sites, learn_sites
from siterisk.store.tables import note_uploads, notes
from siterisk.tables.cells import category_key

_FEWEST_UNCHANGED = 3  # rows, for a file to pass as an earlier one corrected


@dataclass
class Added:
    upload: int
    new: int
    corrected: int  # by their ids
    known: int
    ids_ignored: bool
    replaced: int | None = None
    removed: int = 0  # the notes that went with the replaced upload


class NoteUploads:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self, model: str, most: int) -> list[Row]:
        query = sa.select(*note_uploads.c["id", "name", "who", "at", "notes"]).filter_by(
            model=model
        )
        return self._database.rows(query.order_by(note_uploads.c.id.desc()).limit(most))

    def add(
        self, model: str, given: list[NewNote], name: str, who: str, replaced: int | None = None
    ) -> Added:
        with self._database.writing() as connection:
            learn_sites(connection, model, [note.site for note in given])
            earlier = rows_with(connection, model, "own_id", {one.own_id for one in given} - {""})
            if ids_ignored := _reuses_ids(given, earlier, site_names(connection, model)):
                given = [replace(note, own_id="") for note in given]
            rows, fresh = _stored(connection, model, given)
            ids = list(dict.fromkeys(row["id"] for row in rows))
            upload, corrects = _record(connection, model, ids, name, who)
            update(connection, (row["id"] for row in rows if row["own_id"]), upload=upload)
            _drop_roughly_dated(connection, model, [row for row in rows if row["id"] in fresh])
            settle(connection, model, rows)
            revived = {row["id"] for row in rows if row["superseded"] and row["own_id"]}
            changed = rows_with(connection, model, "id", fresh | revived)
            counted = [row for row in changed if not (row["repeated"] or row["erased"])]
            known_ids = {row["own_id"] for row in earlier}
            corrected = sum(row["own_id"] in known_ids for row in counted)
            known = len(given) - len(counted)
            added = Added(upload, len(counted) - corrected, corrected, known, ids_ignored)
            if (replaced := replaced or corrects) and replaced != upload:
                added.replaced, added.removed = replaced, _remove(connection, model, replaced)
        return added

    def remove(self, model: str, upload: int) -> int:
        """How many notes went with it."""
        with self._database.writing() as connection:
            removed = _remove(connection, model, upload)
        self._database.purge()
        return removed


def _reuses_ids(given: list[NewNote], earlier: list[Row], names: dict[str, str]) -> bool:
    """Some files number their rows afresh, or by site. Their ids must not overwrite other notes."""
    stored = {
        row["own_id"]: (names[row["site"]], row["day"], category_key(row["text"]))
        for row in earlier
        if not (row["superseded"] or row["erased"])
    }
    in_file: dict[str, tuple[str, str, str]] = {}
    for note in (one for one in given if one.own_id):
        own = (names[category_key(note.site)], note.day, category_key(note.text))
        before = stored.get(note.own_id, own)
        is_another = own[2] != before[2] and own[:2] != before[:2]
        if is_another or in_file.setdefault(note.own_id, own) != own:
            return True
    return False


def _stored(
    connection: sa.Connection, model: str, given: list[NewNote]
) -> tuple[list[Row], set[int]]:
    """Each note's row, and the ids of those that were not there before."""
    marks, alike = [fingerprint(one.site, one.day, one.text) for one in given], defaultdict(list)
    for row in rows_with(connection, model, "fingerprint", marks):
        alike[row["fingerprint"]].append(row)
    rows, new = [], []
    for note, mark in zip(given, marks, strict=True):
        same = (row for row in alike[mark] if row["erased"] or note.own_id in ("", row["own_id"]))
        if (found := next(same, None)) is None:
            own = {"model": model, "site": category_key(note.site), "fingerprint": mark}
            found = vars(note) | own | {"upload": 0, "erased": False, "superseded": False}
            alike[mark].append(found)
            new.append(found)
        rows.append(found)
    if new:
        inserted = connection.execute(notes.insert().returning(*PLAIN[:3]), new)
        ids = {(mark, own_id): number for number, mark, own_id in inserted}
        for row in new:
            row["id"] = ids[row["fingerprint"], row["own_id"]]
    return rows, {row["id"] for row in new}


def _record(
    connection: sa.Connection, model: str, ids: list[int], name: str, who: str
) -> tuple[int, int | None]:
    """The upload's id, and that of an earlier one which it plainly corrects."""
    runs, corrects = _as_runs(ids), None
    # The same file again stays one upload, unless that would hide a return to an earlier wording.
    query = sa.select(*note_uploads.c["id", "runs"]).filter_by(model=model, notes=len(ids))
    for earlier in connection.execute(query.order_by(note_uploads.c.id.desc()).limit(20)).all():
        if earlier.runs == runs:
            if not any(row["superseded"] for row in rows_with(connection, model, "id", ids)):
                return earlier.id, None
        elif not corrects and _corrects(connection, model, _as_ids(earlier.runs), ids):
            corrects = earlier.id
    new = note_uploads.insert().values(
        model=model, name=name, who=who, at=now(), notes=len(ids), runs=runs
    )
    return connection.execute(new.returning(note_uploads.c.id)).scalar_one(), corrects


def _corrects(connection: sa.Connection, model: str, before: list[int], after: list[int]) -> bool:
    """Most rows are the same and in the same places, and the others differ only in one cell."""
    pairs = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
    if len(after) - len(pairs) < max(_FEWEST_UNCHANGED, len(pairs) + 1):
        return False
    rows = {row["id"]: row for row in rows_with(connection, model, "id", chain(*pairs))}
    return all(
        old in rows
        and rows[old]["text"] == rows[new]["text"]
        and any(rows[old][cell] == rows[new][cell] for cell in ("site", "day"))
        for old, new in pairs
    )


def _drop_roughly_dated(connection: sa.Connection, model: str, new: list[Row]) -> None:
    """A note of which only the week was known gives way to the same note with its day."""
    days, names = defaultdict(list), site_names(connection, model)
    for row in new:
        days[names[row["site"]], category_key(row["text"])].append(row["day"])
    query = sa.select(*notes.c["id", "site", "text", "day", "latest_day"]).filter_by(model=model)
    rough = connection.execute(query.where(notes.c.latest_day.is_not(None), ~notes.c.erased))
    _delete(
        connection,
        {
            row.id
            for row in rough
            for day in days.get((names[row.site], category_key(row.text)), ())
            if row.day <= day <= row.latest_day
        },
    )


def _remove(connection: sa.Connection, model: str, upload: int) -> int:
    query = sa.select(*note_uploads.c["id", "runs"]).filter_by(model=model)
    held = {one.id: one.runs for one in connection.execute(query.order_by(note_uploads.c.id))}
    if upload not in held:
        raise NotFoundError(f"{model} has no upload {upload}. See `siterisk notes list {model}`.")
    rows = rows_with(connection, model, "id", _as_ids(held.pop(upload)))
    alone, with_ids = {row["id"] for row in rows}, {row["id"] for row in rows if row["own_id"]}
    for other, runs in held.items():
        alone.difference_update(ids := _as_ids(runs))
        update(connection, with_ids.intersection(ids), upload=other)
    gone = {row["id"] for row in rows if row["id"] in alone and not row["erased"]}
    _delete(connection, gone)
    connection.execute(note_uploads.delete().filter_by(id=upload))
    settle(connection, model, rows)
    forget_unused_sites(connection, model)
    return len(gone)


def _delete(connection: sa.Connection, ids: set[int]) -> None:
    for part in in_parts(ids):
        connection.execute(notes.delete().where(notes.c.id.in_(part)))


def _as_runs(ids: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for one in ids:
        if runs and runs[-1][1] == one - 1:
            runs[-1][1] = one
        else:
            runs.append([one, one])
    return runs


def _as_ids(runs: list[list[int]]) -> list[int]:
    return [one for first, last in runs for one in range(first, last + 1)]
