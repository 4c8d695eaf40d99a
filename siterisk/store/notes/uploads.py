"""Adds and removes uploads. A note stays for as long as any upload holds it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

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

_FEWEST_REUSED = 3  # ids that all name something else, for a file to count as numbered afresh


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
        self,
        model: str,
        given: list[NewNote],
        name: str,
        who: str,
        replaced: int | None = None,
        revive: bool = False,
    ) -> Added:
        """Unless `revive`, a wording that was corrected since stays corrected."""
        with self._database.writing() as connection:
            learn_sites(connection, model, [note.site for note in given])
            earlier = rows_with(connection, model, "own_id", {one.own_id for one in given} - {""})
            if ids_ignored := _reuses_ids(given, earlier, site_names(connection, model)):
                given = [replace(note, own_id="") for note in given]
            rows, fresh = _stored(connection, model, given)
            ids = list(dict.fromkeys(row["id"] for row in rows))
            revived = {row["id"] for row in rows if revive and row["superseded"]}
            upload = _record(connection, model, ids, name, who, is_new=bool(revived))
            current = (row for row in rows if row["own_id"] and (revive or not row["superseded"]))
            raised = (row["id"] for row in current if row["upload"] < upload)
            update(connection, raised, upload=upload)
            update(
                connection, (row["id"] for row in rows if row.get("latest_day")), latest_day=None
            )
            _drop_roughly_dated(connection, model, [row for row in rows if row["id"] in fresh])
            settle(connection, model, rows)
            changed = rows_with(connection, model, "id", fresh | revived)
            counted = [row for row in changed if not (row["repeated"] or row["erased"])]
            known_ids = {row["own_id"] for row in earlier}
            corrected = sum(row["own_id"] in known_ids for row in counted)
            known = len(given) - len(counted)
            added = Added(upload, len(counted) - corrected, corrected, known, ids_ignored)
            if replaced and replaced != upload:
                added.replaced, added.removed = replaced, _remove(connection, model, replaced)
        return added

    def with_texts_of(self, model: str, given: list[NewNote]) -> tuple[int, list[NewNote]] | None:
        """The latest upload that has the same texts in the same order, with its notes."""
        with self._database.reading() as connection:
            names = site_names(connection, model)
            for upload, runs in _of_size(connection, model, len(given)):
                ids = _as_ids(runs)
                rows = {row["id"]: row for row in rows_with(connection, model, "id", ids)}
                texts = (rows[one]["text"] if one in rows else "" for one in ids)
                if [*map(category_key, texts)] == [category_key(one.text) for one in given]:
                    own = (rows[one] for one in ids)
                    return upload, [NewNote(names[r["site"]], r["day"], r["text"]) for r in own]
        return None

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
    pairs = [(in_file[own_id], stored[own_id]) for own_id in in_file.keys() & stored.keys()]
    changed = [(new[2], old[2]) for new, old in pairs if new != old]
    if 2 * len(changed) <= len(pairs):
        return False
    if len(changed) >= _FEWEST_REUSED:
        return True
    return len(changed) > 1 and all(
        SequenceMatcher(None, *texts).ratio() < 0.5 for texts in changed
    )


def _stored(
    connection: sa.Connection, model: str, given: list[NewNote]
) -> tuple[list[Row], set[int]]:
    """Each note's row, and the ids of those that were not there before."""
    marks, alike = [fingerprint(one.site, one.day, one.text) for one in given], defaultdict(list)
    for row in rows_with(connection, model, "fingerprint", marks):
        alike[row["fingerprint"]].append(row)
    rows, new, erased = [], [], _erased(connection, model)
    for note, mark in zip(given, marks, strict=True):
        same = (row for row in alike[mark] if note.own_id in ("", row["own_id"]))
        found = erased(note) or next(same, None)
        # The note may have come before without its id.
        if not found and (found := next((row for row in alike[mark] if not row["own_id"]), None)):
            found["own_id"] = note.own_id
            update(connection, [found["id"]] if "id" in found else [], own_id=note.own_id)
        if not found:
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


def _erased(connection: sa.Connection, model: str) -> Callable[[NewNote], Row | None]:
    """Finds a note among the erased, under any spelling of its site."""
    by_mark = {row["fingerprint"]: row for row in rows_with(connection, model, "erased", [True])}
    names, keys = site_names(connection, model), defaultdict(list)
    for key, name in names.items() if by_mark else ():
        keys[name].append(key)

    def found(note: NewNote) -> Row | None:
        marks = (
            fingerprint(key, note.day, note.text) for key in keys[names[category_key(note.site)]]
        )
        return next(filter(None, map(by_mark.get, marks)), None)

    return found


def _of_size(connection: sa.Connection, model: str, size: int) -> Sequence[Any]:
    query = sa.select(*note_uploads.c["id", "runs"]).filter_by(model=model, notes=size)
    return connection.execute(query.order_by(note_uploads.c.id.desc()).limit(20)).all()


def _record(
    connection: sa.Connection, model: str, ids: list[int], name: str, who: str, is_new: bool
) -> int:
    """The same file again stays one upload, unless it `is_new` in its effect."""
    runs = _as_runs(ids)
    same = [upload for upload, own in _of_size(connection, model, len(ids)) if own == runs]
    if same and not is_new:
        return same[0]
    new = note_uploads.insert().values(
        model=model, name=name, who=who, at=now(), notes=len(ids), runs=runs
    )
    return connection.execute(new.returning(note_uploads.c.id)).scalar_one()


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
