"""The weekly report, for one site or all: as a page, and as a table."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from siterisk.errors import NotFoundError
from siterisk.kinds.site_risk.outputs import TEMPLATES
from siterisk.model import Model
from siterisk.notes.ranking import ranking
from siterisk.notes.weeks import StoredWeeks
from siterisk.runtime.results import provenance
from siterisk.tables.frames import flat_columns
from siterisk.text.pages import render

Row = dict[str, Any]
_OF_A_SITE = ("rank", "site", "rank_change", "trend", "quiet", "last_note", "control_share")
_OF_A_WEEK = ("risk_level", "risk_score", "note_count", "grave_count", "needs_review", "action")


class Report:
    def __init__(
        self, weeks: StoredWeeks, others: Iterable[Model], site: str | None, until: date | None
    ) -> None:
        self._weeks, self._ranking, self._until = weeks, ranking(weeks, others, until), until
        self._site = site and weeks.stores.sites.named(weeks.name, site)
        self._sites = [one for one in self._ranking["sites"] if self._site in (None, one["site"])]
        if not self._sites:
            raise NotFoundError(
                f"No open site has a note to report. See `siterisk notes list {weeks.name}`."
            )

    def page(self) -> str:
        since, day = (date.fromisoformat(self._ranking[key]) for key in ("last_week", "as_of"))
        answers = self._weeks.answers(since, min(day, self._until or day), self._site)
        return render(
            TEMPLATES / "ranking.html",
            ranking=self._ranking,
            sites=self._sites,
            answers={(one["site"], one["window_start"]): one for one in answers},
            provenance=provenance(self._weeks.model),
        )

    def columns(self) -> dict[str, list[Any]]:
        return flat_columns(list(map(self._row, self._sites)))

    def _row(self, site: Row) -> Row:
        row = {key: site[key] for key in _OF_A_SITE}
        for name in ("last_week", "running_week"):
            week = site[name] or {"risk_level": "uninspected", "note_count": 0}
            row[name] = self._ranking[name]
            row |= {f"{name}_{key}": week.get(key) for key in (*_OF_A_WEEK, "gravest_note")}
        if any(one["forecast"] for one in self._sites):
            forecast = site["forecast"] or {}
            row |= {f"forecast_{key}": forecast.get(key) for key in ("week_start", "probability")}
        return row
