"""Site-weeks as rows that carry what was known before them, so that any version can be scored."""

import numpy as np

from siterisk.kinds.site_forecast.formula import Known
from siterisk.kinds.site_forecast.history import DATE, HISTORY, SITE, SiteWeeks, monday_of
from siterisk.kinds.site_forecast.settings import EXTRAS
from siterisk.tables.table import Table


def as_rows(asked: SiteWeeks, names: list[str], known: Known) -> Table:
    days = {week: str(monday_of(week)) for week in set(asked.weeks.tolist())}
    columns = {
        SITE: [names[site] for site in asked.sites],
        DATE: [days[week] for week in asked.weeks.tolist()],
    }
    for name, values in zip(HISTORY, known.history.round(6).T.tolist(), strict=True):
        columns[name] = list(map(str, values))
    for name, (table, rows) in known.extras.items():
        places = rows.tolist()
        columns[f"{name}:"] = ["yes" if row >= 0 else "no" for row in places]
        for column in table.columns.keys() - {SITE, DATE}:
            cells = table.columns[column]
            columns[f"{name}:{column}"] = [cells[row] if row >= 0 else "" for row in places]
    return Table(dict(sorted(columns.items())), len(asked), decimal=".")


def carried(table: Table) -> Known:
    """What those rows carry. A label carries nothing, and gets a history of NaN."""
    blank = [""] * len(table)
    history = [
        [float(cell or "nan") for cell in table.columns.get(name, blank)] for name in HISTORY
    ]
    extras = {}
    for name in (one for one in EXTRAS if f"{one}:" in table.columns):
        own = {
            column.partition(":")[2]: cells
            for column, cells in table.columns.items()
            if column.startswith(f"{name}:")
        }
        rows = np.where(np.array(own.pop("")) == "yes", np.arange(len(table)), -1)
        extras[name] = (Table(own, len(table), decimal="."), rows)
    return Known(np.array(history).T, extras)
