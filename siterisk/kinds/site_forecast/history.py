"""What is known of a site before a week begins. No row of that week or later has a part in it."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np

from siterisk.errors import SiteriskError
from siterisk.runtime.arrays import Floats, Indices
from siterisk.schema import RecordField
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import Table

SITE, DATE = "site", "date"
_HALF_LIVES = np.array([4, 13, 52])  # weeks
HISTORY = ["rate_4", "rate_13", "rate_52", "weeks_since", "weeks_known", "past_month", "past_year"]
_NEVER = 156  # weeks, after which an accident is as good as none
_MOST_WEEKS = 40 * 52


def week_of(day: date) -> int:
    return (day.toordinal() - 1) // 7  # day 1 of the calendar is a Monday


def monday_of(week: int) -> date:
    return date.fromordinal(week * 7 + 1)


@dataclass(frozen=True)
class SiteWeeks:
    sites: Indices
    weeks: Indices

    def __len__(self) -> int:
        return len(self.sites)

    def __getitem__(self, rows: Any) -> "SiteWeeks":
        return SiteWeeks(self.sites[rows], self.weeks[rows])

    @property
    def codes(self) -> Indices:
        """In the order of site, then week."""
        return self.sites * 2**20 + self.weeks

    def count_at(self, others: "SiteWeeks") -> Indices:
        codes = np.sort(self.codes)
        return np.searchsorted(codes, others.codes, "right") - np.searchsorted(codes, others.codes)

    def latest_before(self, others: "SiteWeeks", reach: int) -> Indices:
        """For each, the row of its site's latest earlier week within reach, or -1."""
        if not len(self):
            return np.full(len(others), -1)
        order = np.argsort(self.codes, kind="stable")
        rows = order[np.searchsorted(self.codes[order], others.codes) - 1]
        age = others.weeks - self.weeks[rows]
        return np.where((self.sites[rows] == others.sites) & (age > 0) & (age <= reach), rows, -1)


class SiteNumbers:
    """Numbers the sites of several tables alike, whatever their letter case."""

    def __init__(self, names: list[str] | None = None) -> None:
        self.names = list(names or [])
        self.by_key = {category_key(name): at for at, name in enumerate(self.names)}

    def read(
        self, table: Table, dates: RecordField, until: date | None = None, is_past: bool = False
    ) -> SiteWeeks:
        """Rows after `until` get a week that never comes."""
        cells, days, numbers = table.column(SITE), dates.parse_period(table), {}
        for cell in dict.fromkeys(cells):
            if not (key := category_key(cell)):
                raise table.fault(cells.index(cell), SITE, "is empty. Every row needs a site")
            if (number := self.by_key.setdefault(key, len(self.names))) == len(self.names):
                self.names.append(tidy(cell))
            numbers[cell] = number
        weeks: dict[Any, int] = {}
        for day in set(days):
            if not isinstance(day, date) or day.year > 9_000:
                raise table.fault(days.index(day), dates.name, "holds no date. Every row needs one")
            if is_past and date.today() + timedelta(1) < day <= (until or date.max):
                raise table.fault(
                    days.index(day), dates.name, f"{day} is in the future. Correct it"
                )
            weeks[day] = week_of(day if until is None or day <= until else date.max)
        known = [week for week in weeks.values() if week < week_of(date.max)] or [0]
        if max(known) - min(known) > _MOST_WEEKS:
            span = f"from {monday_of(min(known))} to {monday_of(max(known))}"
            raise SiteriskError(f"The dates run {span}, over 40 years. Correct the stray one.")
        return SiteWeeks(
            np.fromiter(map(numbers.__getitem__, cells), np.intp),
            np.fromiter(map(weeks.__getitem__, days), np.intp),
        )


def histories(log: SiteWeeks, first: int, asked: SiteWeeks) -> Floats:
    """A row of `HISTORY` for each. `first` is the week in which the log begins."""
    count = int(max(log.sites.max(initial=0), asked.sites.max(initial=0))) + 1
    in_log, in_asked = _by_week(log), _by_week(asked)
    decay, found = 0.5 ** (1 / _HALF_LIVES), np.zeros((len(asked), len(HISTORY)))
    sums, exposure, recent = np.zeros((count, 3)), np.zeros(3), np.zeros((count, 2))
    latest, earliest = np.full(count, -np.inf), np.full(count, np.inf)
    none = np.zeros(0, np.intp)
    for week in range(min([first, *in_asked]), max(in_asked, default=0) + 1):
        sites = asked.sites[rows := in_asked.get(week, none)]
        ages = (week - latest[sites], week - earliest[sites])
        rates = sums[sites] / np.maximum(exposure, 1)
        found[rows] = np.column_stack([rates, *np.clip(ages, 0, _NEVER), recent[sites]])
        new = log.sites[in_log.get(week, none)]
        sums *= decay
        exposure = exposure * decay + (week >= first)
        np.add.at(sums, new, 1)
        np.add.at(recent, new, 1)
        for column, span in enumerate((4, 52)):
            np.subtract.at(recent[:, column], log.sites[in_log.get(week - span, none)], 1)
        latest[new], earliest[new] = week, np.minimum(earliest[new], week)
    return found


def _by_week(rows: SiteWeeks) -> dict[int, Indices]:
    order = np.argsort(rows.weeks, kind="stable")
    weeks, starts = np.unique(rows.weeks[order], return_index=True)
    return dict(zip(weeks.tolist(), np.split(order, starts[1:]), strict=False))
