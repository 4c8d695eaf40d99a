"""What people may change of stored notes and their sites. Each change is a command and a route."""

import datetime
from abc import abstractmethod
from typing import Annotated, Any

from pydantic import Field

from siterisk.errors import SiteriskError, quoted
from siterisk.notes.adding import is_slip, note_fault
from siterisk.notes.erasing import Eraser
from siterisk.settings import Name, Section
from siterisk.store.jobs import Number
from siterisk.store.labels.rulings import ERASE, Ruling
from siterisk.store.stores import Stores
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import MAX_CELL_CHARACTERS

Text = Annotated[str, Field(max_length=MAX_CELL_CHARACTERS, pattern=r"^[^\x00]*$")]


class Change(Section):
    model: Name

    @abstractmethod
    def apply(self, stores: Stores, who: str) -> dict[str, Any]: ...


class Removal(Change):
    """Removes an upload. Notes that another upload holds stay."""

    upload: Number

    def apply(self, stores: Stores, who: str) -> dict[str, Any]:
        return {"notes": stores.note_uploads.remove(self.model, self.upload)}


class Erasure(Change):
    """Erases notes for good, with the labels and logged answers that hold their text."""

    notes: list[Number] = Field(min_length=1, max_length=10_000)

    def apply(self, stores: Stores, who: str) -> dict[str, Any]:
        eraser = Eraser.of(stores, Ruling(self.model, ERASE, who, "Their notes were erased."))
        if eraser is None:
            raise SiteriskError(f"{self.model} keeps no notes. Name a site-risk model.")
        return {"notes": len(set(self.notes)), "labels": eraser.notes(self.notes)}


class Correction(Change):
    """Gives a note another site, date or text."""

    note: Number
    site: Name | None = None
    date: datetime.date | None = None
    text: Text | None = None

    def apply(self, stores: Stores, who: str) -> dict[str, Any]:
        given = {"site": self.site and tidy(self.site), "day": self.date, "text": self.text}
        if not (
            changes := {key: str(one).strip() for key, one in given.items() if one is not None}
        ):
            raise SiteriskError("Give the note's new site, date or text.")
        day = self.date or datetime.date.today()
        if fault := note_fault(changes.get("site", "kept"), day, changes.get("text", "kept")):
            raise SiteriskError(f"The new {' '.join(fault)}. Correct it.")
        names = stores.sites.names(self.model)
        if self.site and (key := category_key(self.site)) not in names:
            for like in (names[other] for other in names if is_slip(key, other)):
                raise SiteriskError(f"No site is {quoted(self.site)}. Did you mean {quoted(like)}?")
        stores.notes.correct(self.model, self.note, changes)
        return {"notes": 1}


class Renaming(Change):
    """Renames a site, or merges it into another. Notes under the old name still find it."""

    site: Name
    name: Name
    merge: bool = False
    """Allow the name of another site, and make the two one."""

    def apply(self, stores: Stores, who: str) -> dict[str, Any]:
        if fault := note_fault(self.name, datetime.date.today(), "kept"):
            raise SiteriskError(f"The new name {fault[1]}. Correct it.")
        stores.sites.rename(self.model, self.site, tidy(self.name), self.merge)
        return {"site": stores.sites.named(self.model, self.name)}


class Closing(Change):
    """Takes a finished site out of the ranking, or puts it back. Its notes stay."""

    site: Name
    closed: bool = True

    def apply(self, stores: Stores, who: str) -> dict[str, Any]:
        stores.sites.close(self.model, self.site, self.closed)
        return {"site": stores.sites.named(self.model, self.site), "closed": self.closed}


def listing(
    stores: Stores, name: str, site: str | None, before: int | None, most: int
) -> dict[str, Any]:
    """The latest uploads and notes, newest first."""
    site = site and stores.sites.named(name, site)
    notes = [
        {"id": row["id"], "own_id": row["own_id"] or None, "site": row["site"]}
        | {"date": row["day"], "text": row["text"]}
        for row in stores.notes.latest(name, site, before, most)
    ]
    uploads = stores.note_uploads.latest(name, most)
    return {"count": stores.notes.count(name, site), "uploads": uploads, "notes": notes}
