"""The weeks of stored notes, as the champion sees them. Only the notes' grades are ever kept."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from typing import Any

from siterisk.errors import NotFoundError, SiteriskError
from siterisk.kinds.site_risk import evidence
from siterisk.kinds.site_risk.grader.graded import Graded
from siterisk.kinds.site_risk.notes import Notes
from siterisk.kinds.site_risk.predictor import SiteRiskPredictor
from siterisk.kinds.site_risk.weeks import summary
from siterisk.kinds.site_risk.windows import DATE, SITE, TEXT, window_start, windows_of
from siterisk.model import Model
from siterisk.predictor import Answer
from siterisk.store.stores import Stores
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import Table

Row = dict[str, Any]
_GRADED_AT_ONCE = 5_000


class StoredWeeks:
    def __init__(self, stores: Stores, model: Model) -> None:
        if not isinstance(model.predictor, SiteRiskPredictor):
            raise SiteriskError(f"{model.name} keeps no notes. Name a site-risk model.")
        self.stores, self.model, self.name = stores, model, model.name
        self.predictor, self._bundle = model.predictor, model.predictor.bundle.digest
        self.length = timedelta(self.predictor.settings.window_days)

    def start_of(self, day: date) -> date:
        return window_start(day, self.length.days)

    def table(self, site: str | None = None, since: str = "0", until: str = "9999") -> Table:
        return _as_table(self.stores.notes.between(self.name, since, until, site))

    def grade(self, since: str, until: str, site: str | None = None) -> None:
        """Grades the notes of those days that this version has not."""
        waiting = self.stores.notes.not_graded_by(self.name, self._bundle, since, until, site)
        for at in range(0, len(waiting), _GRADED_AT_ONCE):
            self.stores.notes.keep_grades(self._graded(waiting[at : at + _GRADED_AT_ONCE]))

    def _graded(self, rows: list[Row]) -> list[Row]:
        graded = self.predictor.reader.read([row["text"] for row in rows]).graded
        controls = (graded.has_control.astype(int) - graded.is_grave).tolist()
        return [
            {"own": row["id"], "read": row["text"], "graded_by": self._bundle}
            | {"grade": grade, "control": control}
            for row, grade, control in zip(rows, graded.packed(), controls, strict=True)
        ]

    def _notes(self, since: date, until: date, site: str | None) -> tuple[list[Row], Notes]:
        self.grade(str(since), str(until), site)
        rows = self.stores.notes.between(self.name, str(since), str(until), site)
        # Meanwhile a note may have come, or a replica with another version may have graded one.
        if late := [row for row in rows if row["graded_by"] != self._bundle]:
            for row, new in zip(late, self._graded(late), strict=True):
                row["grade"] = new["grade"]
        texts = self.predictor.reader.texts([row["text"] for row in rows])
        return rows, Notes(texts, Graded.unpacked([row["grade"] for row in rows]))

    def summaries(self, since: date, until: date, site: str | None) -> dict[str, list[Answer]]:
        """Each site's windows without their evidence, from its first note in that time."""
        rows, notes = self._notes(since, until, site)
        table, days = _as_table(rows), [date.fromisoformat(row["day"]) for row in rows]
        found, cells = defaultdict(list), table.columns[TEXT]
        for windows in windows_of(table, days, self.length.days, until):
            for window in windows:
                first = evidence.hazards_by_weight(notes, window.rows)[:1]
                answer = summary(self.predictor.reader, notes, cells, window)
                answer["needs_review"] |= bool(self.predictor.outdated)
                found[window.site].append(
                    answer | {"gravest_note": cells[first[0]] if first else None}
                )
        return found

    def control_shares(self, until: date, site: str | None) -> dict[str, float | None]:
        year = (str(until - timedelta(evidence.CONTROL_DAYS - 1)), str(until))
        self.grade(*year, site)
        counts = Counter[tuple[str, int]]()
        for row in self.stores.notes.controls(self.name, *year, site):
            counts[row["name"], row["control"]] = row["notes"]
        return {
            name: evidence.control_share(counts[name, 1], counts[name, -1]) for name, _ in counts
        }

    def answers(self, since: date, until: date, site: str | None = None) -> list[Answer]:
        """As `predict` gives them, each with the record by which a label names it."""
        earlier = since - timedelta(evidence.LOOK_BACK_DAYS)
        table = self.table(site, str(earlier), str(until))
        found = self.predictor.answer("predict", table, {"until": until})
        found = [one for one in found if one["window_start"] >= str(since)]
        ends = {one["window_end"] for one in found}
        shares = {end: self.control_shares(date.fromisoformat(end), site) for end in ends}
        return [
            one
            | {"site_control_share": shares[one["window_end"]].get(one["site"])}
            | {"record": record, "version": self.model.version}
            for one, record in zip(found, self.predictor.subjects(table, found), strict=True)
        ]

    def latest(self, each_site: int) -> list[Answer]:
        """Each site's windows up to that of its last note."""
        found = []
        for site in self.stores.sites.overview(self.name, "9999"):
            last = date.fromisoformat(site["last_note"])
            since = self.start_of(last) - (each_site - 1) * self.length
            found += self.answers(since, last, site["name"])
        return sorted(found, key=lambda one: one["site"].casefold())

    def week(self, site: str, day: date, as_of: date) -> Answer:
        """The window around that day, with all of its notes and what experts said of it."""
        site, start = self.stores.sites.named(self.name, site), self.start_of(day)
        end = start + self.length - timedelta(1)
        rows, notes = self._notes(start, end, site)
        if not rows:
            raise NotFoundError(f"{site} has no note from {start} to {end}. Name another week.")
        last = max(date.fromisoformat(row["day"]) for row in rows)
        (answer,) = self.answers(start, min(end, max(as_of, last)), site)
        graded = notes.graded
        listed = [
            {"id": rows[at]["id"], "date": rows[at]["day"], "text": rows[at]["text"]}
            | {"grade": graded.grades[at], **graded.described(at)}
            for at in (-graded.weights).argsort(kind="stable").tolist()
        ]
        return answer | {"notes": listed, "labels": self._labels(site, str(start), str(end))}

    def _labels(self, site: str, start: str, end: str) -> list[Row]:
        """Each reviewer's latest on the week, and on each of its notes."""
        names, found = self.stores.sites.names(self.name), {}
        for one in self.stores.labels.standing(self.name):
            record = one["record"]
            if start <= record[DATE] <= end and names.get(category_key(record[SITE])) == site:
                note = None if "level" in one["label"] else tidy(record[TEXT])
                shown = {key: one[key] for key in ("id", "reviewer", "at", "label")}
                found[one["reviewer"], one["question"], note] = shown | {"note": note}
        return list(found.values())


def _as_table(rows: list[Row]) -> Table:
    names = {SITE: "site", DATE: "day", TEXT: "text"}
    return Table({name: [row[own] for row in rows] for name, own in names.items()}, len(rows))
