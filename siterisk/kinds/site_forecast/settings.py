"""Settings and request options of the site-forecast kind."""

import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from siterisk.settings import FROM_FILE, DataSettings, ModelSettings, Section

WEEKS, RISK = EXTRAS = ("weeks", "risk")
_FILES = {
    WEEKS: "A table of sites by week, with hours worked, phase, size or the like.",
    RISK: "The weeks of a site-risk model, from `siterisk sites`.",
}


class LogData(DataSettings):
    files = _FILES
    site: str = "site"
    """Column of sites."""
    date: str = "date"
    """Column of dates."""
    holdout: float = Field(0.2, ge=0.05, le=0.5)
    """Share of the weeks, the latest, kept for the back-test and the gate."""


class ForecastSettings(ModelSettings):
    kind: Literal["site-forecast"]
    data: LogData = LogData()


class ForecastOptions(Section):
    until: datetime.date | None = Field(
        None, ge=datetime.date(1900, 1, 1), le=datetime.date(2200, 1, 1)
    )
    """The last day that the log covers, as YYYY-MM-DD. By default, its last accident."""
    weeks: Annotated[Any, FROM_FILE] = Field(None, description=_FILES[WEEKS])
    risk: Annotated[Any, FROM_FILE] = Field(None, description=_FILES[RISK])
