"""Turns a table into stored notes, holding back the rows that look wrong."""

import re
from collections import Counter
from dataclasses import asdict
from datetime import date, timedelta
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from siterisk.errors import SiteriskError, quoted
from siterisk.kinds.site_risk.windows import DATE, SITE, TEXT
from siterisk.model import Model
from siterisk.notes.weeks import StoredWeeks
from siterisk.store.notes.identity import NewNote, fingerprint
from siterisk.store.stores import Stores
from siterisk.tables.cells import AmbiguousCellError, category_key, date_order, read_date, tidy
from siterisk.tables.table import Table

_OLDEST, _LATEST = timedelta(18 * 365), timedelta(365)  # so that no site's notes span 20 years
_MOST_SET_ASIDE, _ALWAYS_FEW = 0.5, 3
_ALIKE, _LONGEST_NAME = 0.8, 200
_USUAL_GAP_DAYS = 62


def add_notes(
    stores: Stores,
    model: Model,
    table: Table,
    who: str,
    confirm: bool = False,
    replace: int | None = None,
) -> dict[str, Any]:
    """With `confirm`, rows that would be questioned are stored, and earlier wordings come back."""
    weeks, (notes, set_aside) = StoredWeeks(stores, model), _read(table)
    if not notes or len(set_aside) > max(_ALWAYS_FEW, _MOST_SET_ASIDE * len(table)):
        if not set_aside:
            raise SiteriskError("There are no notes in it. Give at least one.")
        row, (column, problem) = next(iter(set_aside.items()))
        raise table.fault(
            row, column, f"{problem}. Nothing was stored, so correct it and add it again"
        )
    marked = {(one.own_id, fingerprint(one.site, one.day, one.text)): one for one in notes.values()}
    names, distinct = stores.sites.names(model.name), list(marked.values())
    alike = stores.note_uploads.with_texts_of(model.name, distinct) if len(distinct) > 1 else None
    resembles, moved = None, _moved(alike[1], distinct, names) if alike else []
    if alike and moved and not replace:
        is_mending = not confirm and _mends(stores, model.name, distinct, moved, names)
        replace, resembles = (alike[0], None) if is_mending else (None, alike[0])
    if alike and alike[0] == replace:  # its new spellings are the point of it
        names = names | {category_key(new.site): new.site for _, new in moved}
    questions = {} if confirm else _questions(notes, names, stores.sites.closed(model.name))
    kept = [note for row, note in notes.items() if row not in questions]
    if replace and questions:
        raise SiteriskError(
            f"Nothing was replaced. {next(iter(questions.values()))} Correct that, or confirm it."
        )
    days, places = sorted(note.day for note in kept), table.lines or range(len(table))
    reply: dict[str, Any] = {"upload": None, "new": 0, "corrected": 0, "known": 0}
    if kept:
        name = _storable(table.source or "Sent by an app")
        reply = asdict(stores.note_uploads.add(model.name, kept, name, who, replace, confirm))
        weeks.grade(days[0], days[-1])
    return reply | {
        "resembles": None if reply["corrected"] else resembles,
        "first_day": days[0] if days else None,
        "last_day": days[-1] if days else None,
        "set_aside": [
            {"row": places[row], "reason": f"Its {column} {problem}."}
            for row, (column, problem) in set_aside.items()
        ],
        "questioned": [{"row": places[row], "reason": why} for row, why in questions.items()],
    }


def _storable(text: str) -> str:
    return text.replace("\0", "").strip()  # PostgreSQL's text cannot hold a zero byte


def _read(table: Table) -> tuple[dict[int, NewNote], dict[int, tuple[str, str]]]:
    """The notes by row, and each other row's faulty column and problem."""
    sites, dates, texts = map(table.column, (SITE, DATE, TEXT))
    ids = table.column("id") if table.find("id") else [""] * len(table)
    # Never the training file's order: another export may have another.
    order, notes, faults = table.dates or date_order(set(dates)), {}, {}
    for row, cells in enumerate(zip(sites, dates, texts, ids, strict=True)):
        site, written, text, own_id = map(_storable, cells)
        try:
            day = read_date(written, order)
        except AmbiguousCellError as ambiguity:
            raise table.fault(row, DATE, f"{quoted(written)} {ambiguity}") from None
        if fault := note_fault(site, day, text):
            faults[row] = fault
        else:
            notes[row] = NewNote(tidy(site), str(day), text, category_key(own_id)[:_LONGEST_NAME])
    return notes, faults


def note_fault(site: str, day: date | None, text: str) -> tuple[str, str] | None:
    if not 0 < len(key := category_key(site)) <= _LONGEST_NAME:
        return SITE, f"is over {_LONGEST_NAME} characters" if key else "is empty"
    if day is None:
        return DATE, "is empty, or no date"
    if not date.today() - _OLDEST <= day <= date.today() + _LATEST:
        return DATE, f"reads as {day}, which is too far from today"
    return None if category_key(text) else (TEXT, "is empty")


def _moved(
    before: list[NewNote], after: list[NewNote], names: dict[str, str]
) -> list[tuple[NewNote, NewNote]]:
    """The rows of two files with the same texts that differ in their site or day."""
    return [
        (old, new)
        for old, new in zip(before, after, strict=True)
        if (old.site, old.day) != (names.get(category_key(new.site)), new.day)
    ]


def _mends(
    stores: Stores,
    model: str,
    notes: list[NewNote],
    moved: list[tuple[NewNote, NewNote]],
    names: dict[str, str],
) -> bool:
    """Whether the file corrects the earlier upload that has its texts."""
    if any(one.own_id for one in notes) or not _are_slips(moved, len(notes)):
        return False
    respelt = [(old.site, new.site) for old, new in moved if old.day == new.day]
    # A site that is known, or that has other notes too, is no slip.
    if any(category_key(new) in names for _, new in respelt):
        return False
    counts = Counter(old for old, _ in respelt)
    return all(stores.notes.count(model, site) == count for site, count in counts.items())


def _are_slips(moved: list[tuple[NewNote, NewNote]], rows: int) -> bool:
    """A few dates that jump, or sites misspelt. Next week's checklist only moves its dates on."""

    def is_mended(old: NewNote, new: NewNote) -> bool:
        sites = category_key(old.site), category_key(new.site)
        if old.day == new.day:
            return is_slip(*sites)
        jump = (date.fromisoformat(new.day) - date.fromisoformat(old.day)).days
        return sites[0] == sites[1] and not 0 < jump <= _USUAL_GAP_DAYS and 2 * len(moved) < rows

    return all(is_mended(*pair) for pair in moved)


def _questions(
    notes: dict[int, NewNote], known: dict[str, str], closed: set[str]
) -> dict[int, str]:
    tomorrow = (date.today() + timedelta(1)).isoformat()  # today, in some time zone
    names, doubtful = dict(known), {}
    spellings = {category_key(note.site): note.site for note in notes.values()}
    # The commoner of two new spellings is taken for the right one.
    for key, _ in Counter(category_key(note.site) for note in notes.values()).most_common():
        if names.get(key) in closed:
            doubtful[key] = f"The site {quoted(names[key])} is closed, so no ranking would show it."
        elif key not in names:
            if like := next((names[other] for other in names if is_slip(key, other)), None):
                doubtful[key] = f"The site {quoted(spellings[key])} is almost {quoted(like)}."
            else:
                names[key] = spellings[key]
    future = {
        row: f"The date {one.day} is in the future."
        for row, one in notes.items()
        if one.day > tomorrow
    }
    return future | {
        row: why for row, one in notes.items() if (why := doubtful.get(category_key(one.site)))
    }


def is_slip(one: str, other: str) -> bool:
    """Whether two names differ as by a slip of the hand. Block A and Block B do not."""
    ours, theirs = _words(one), _words(other)
    if "".join(ours) == "".join(theirs):
        return True
    if len(ours) != len(theirs):
        return False
    pairs = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    if len(pairs) != 1 or not all(len(word) > 3 for word in pairs[0]):
        return False
    first, second = pairs[0]
    if any(letter.isnumeric() for letter in set(first) ^ set(second)) or first.isnumeric():
        return False
    return sorted(first) == sorted(second) or SequenceMatcher(None, first, second).ratio() >= _ALIKE


@lru_cache(10_000)
def _words(name: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", name)
