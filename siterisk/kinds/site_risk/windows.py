"""Groups dated notes into each site's windows."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from siterisk.errors import SiteriskError
from siterisk.schema import RecordField
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import Table

SITE, DATE, TEXT = "site", "date", "text"
_OR_ALONE = " to join a week; `assess` grades notes without"
_MOST_YEARS = 20
_MOST_UNINSPECTED = 100_000


@dataclass(frozen=True)
class Window:
    site: str
    start: date
    end: date
    partial: bool
    rows: list[int]  # its notes, oldest first


def note_days(table: Table, dates: RecordField) -> list[date]:
    days = []
    for row, day in enumerate(dates.parse_period(table)):
        if not isinstance(day, date) or day.year > 9_000:
            raise table.fault(row, DATE, f"holds no date. Every note needs one{_OR_ALONE}")
        days.append(day)
    return days


def window_start(day: date, length: int) -> date:
    """Day 1 of the calendar is a Monday, so no upload can shift a window."""
    return date.fromordinal((day.toordinal() - 1) // length * length + 1)


def windows_of(
    table: Table, days: list[date], length: int, until: date | None
) -> list[list[Window]]:
    """For each site, every window from its first note to its last day."""
    sites: dict[str, list[int]] = defaultdict(list)
    cells, texts = table.column(SITE), table.column(TEXT)
    for row, cell in enumerate(cells):
        if not category_key(cell):
            raise table.fault(row, SITE, f"is empty. Every note needs a site{_OR_ALONE}")
        if until is None or days[row] <= until:
            sites[category_key(cell)].append(row)
    found, uninspected = [], 0
    for rows in sites.values():
        rows.sort(key=lambda row: (days[row], texts[row]))
        first, last = days[rows[0]], until or days[rows[-1]]
        if last.year - first.year > _MOST_YEARS:
            problem = f"its site's notes run from {first} to {last}, over {_MOST_YEARS} years"
            raise table.fault(rows[0], DATE, f"{problem}. Correct the stray date")
        by_number: dict[int, list[int]] = defaultdict(list)
        for row in rows:
            by_number[(days[row].toordinal() - 1) // length].append(row)
        numbers = range(min(by_number), (last.toordinal() - 1) // length + 1)
        if (uninspected := uninspected + len(numbers) - len(by_number)) > _MOST_UNINSPECTED:
            raise SiteriskError(
                f"Over {_MOST_UNINSPECTED:,} windows have no note. Send fewer sites."
            )
        site, windows = tidy(cells[rows[0]]), []
        for number in numbers:
            start, end = (
                date.fromordinal(number * length + 1),
                date.fromordinal((number + 1) * length),
            )
            windows.append(Window(site, start, end, end > last, by_number.get(number, [])))
        found.append(windows)
    return found
