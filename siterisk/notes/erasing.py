"""Erases a note's text from every store: the notes, the labels and the log of answers."""

from collections import Counter, defaultdict
from datetime import date

from siterisk.kinds.site_risk.windows import window_start
from siterisk.registry import open_registry
from siterisk.store.labels.rulings import Ruling
from siterisk.store.stores import Stores
from siterisk.tables.cells import category_key, tidy


class Eraser:
    """A label may name a note by its week's first day, or leave out its site or date."""

    def __init__(self, stores: Stores, ruling: Ruling, window_days: int) -> None:
        self._stores, self._ruling, self._name = stores, ruling, ruling.model
        self._length, self._sites = window_days, stores.sites.names(ruling.model)
        self._places: dict[str, list[tuple[str, str]]] = defaultdict(list)  # by text

    @classmethod
    def of(cls, stores: Stores, ruling: Ruling) -> "Eraser | None":
        """None for a model of a kind without notes."""
        champion = open_registry(stores.workspace).required_champion(ruling.model)
        days = champion.settings.get("train", {}).get("window_days")
        return cls(stores, ruling, days) if champion.kind == "site-risk" else None

    def _place(self, site: str, day: str) -> tuple[str, str]:
        key = category_key(site)
        start = day and window_start(date.fromisoformat(day), self._length)
        return category_key(self._sites.get(key, key)), str(start)

    def _holds(self, site: str, day: str, text: str) -> bool:
        return any(
            all(
                one == other or "" in (one, other)
                for one, other in zip(place, self._place(site, day), strict=True)
            )
            for line in [text, *text.splitlines()]
            for place in self._places.get(category_key(line), ())
        )

    def _is_in(self, record: dict[str, str]) -> bool:
        return self._holds(record["site"], record["date"], record["text"])

    def notes(self, ids: list[int]) -> int:
        """How many labels held one of them. The notes go last, so that a retry finds them."""
        rows = self._stores.notes.with_copies(self._name, ids)
        for row in rows:
            self._places[category_key(row["text"])].append(self._place(row["site"], row["day"]))
        self._stores.served.forget(self._name, self._is_in)
        labels = self._stores.labels
        held = [one["id"] for one in labels.with_records(self._name) if self._is_in(one["record"])]
        count = sum(labels.erase(self._ruling, one, same_record_too=False) for one in held)
        self._stores.notes.erase(self._name, rows)
        return count

    def notes_of(self, label_ids: set[int]) -> int:
        """Erases the notes that those labels are about. A label on a whole week is about none."""
        for one in self._stores.labels.with_records(self._name):
            if one["id"] in label_ids and one["question"] != "level":
                record = one["record"]
                place = self._place(record["site"], record["date"])
                self._places[category_key(record["text"])].append(place)
        stored = self._stores.notes.between(self._name) if self._places else []
        found = [row for row in stored if self._holds(row["site"], row["day"], tidy(row["text"]))]
        # A label without a site or date cannot say which of many equal notes it meant.
        places = {
            (self._place(row["site"], row["day"]), category_key(row["text"])) for row in found
        }
        spread = Counter(text for _, text in places)
        return self.notes(
            [
                row["id"]
                for row in found
                if spread[text := category_key(row["text"])] == 1
                or self._place(row["site"], row["day"]) in self._places[text]
            ]
        )
