"""Erases a note's text from every store: the notes, the labels and the log of answers."""

from datetime import date, timedelta
from typing import Any

from siterisk.store.labels.rulings import Ruling
from siterisk.store.stores import Stores
from siterisk.tables.cells import category_key

Row = dict[str, Any]
_WEEK = timedelta(6)


def erase_notes(stores: Stores, ruling: Ruling, ids: list[int]) -> int:
    """How many labels held one of them, and so were erased too."""
    name, names = ruling.model, stores.sites.names(ruling.model)
    erased = {
        (category_key(row["site"]), category_key(row["text"]))
        for row in stores.notes.erase(name, ids)
    }

    def holds(record: dict[str, str]) -> bool:
        site, text = category_key(record.get("site", "")), record.get("text", "")
        site = category_key(names.get(site, site))
        return any((site, category_key(line)) in erased for line in [text, *text.splitlines()])

    stores.served.forget(name, holds)
    held = [one["id"] for one in stores.labels.with_records(name) if holds(one["record"])]
    return sum(stores.labels.erase(ruling, one, same_record_too=False) for one in held)


def erase_labelled_notes(stores: Stores, ruling: Ruling, labels: list[Row]) -> int:
    """Erases the stored notes that those labels were about. A label may name only their week."""
    names, ids = stores.sites.names(ruling.model), []
    for record in (one["record"] for one in labels if names and one["question"] != "level"):
        if record["date"] and (own := names.get(category_key(record["site"]))):
            until = (date.fromisoformat(record["date"]) + _WEEK).isoformat()
            found = stores.notes.between(ruling.model, record["date"], until, own)
            ids += [
                row["id"]
                for row in found
                if category_key(row["text"]) == category_key(record["text"])
            ]
    return erase_notes(stores, ruling, ids) if ids else 0
