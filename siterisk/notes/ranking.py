"""Which sites need a visit: their last full week beside the running one."""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import date, timedelta
from statistics import fmean
from typing import Any

from siterisk.kinds.site_forecast.predictor import ForecastPredictor
from siterisk.model import Model
from siterisk.notes.weeks import StoredWeeks
from siterisk.predictor import Answer

Row = dict[str, Any]
TREND_WEEKS = 12
_COMPARED_WEEKS, _CLEAR_CHANGE = 4, 0.1
_BRIEF = ("window_start", "window_end", "risk_score", "risk_level", "note_count", "needs_review")


def as_of(weeks: StoredWeeks, until: date | None = None) -> date:
    """Today, unless the notes end before last week. Then the day on which they end."""
    today = until or date.today()
    sites = weeks.stores.sites.overview(weeks.name, str(today))
    last = date.fromisoformat(max((one["last_note"] for one in sites), default=str(today)))
    day = today if until or weeks.start_of(today) - weeks.start_of(last) <= weeks.length else last
    is_complete = day < date.today() and weeks.start_of(day + timedelta(1)) > day
    return day + timedelta(is_complete)


def ranking(
    weeks: StoredWeeks, others: Iterable[Model], until: date | None = None, shown: int = TREND_WEEKS
) -> Row:
    """`others` are the champions, among which may be one that forecasts these sites."""
    day = as_of(weeks, until)
    starts = [
        weeks.start_of(day) - back * weeks.length for back in range(max(shown, _COMPARED_WEEKS + 2))
    ]
    last_day = min(day, until or day)
    found, shares = (
        weeks.summaries(starts[-1], last_day, None),
        weeks.control_shares(last_day, None),
    )
    overview = weeks.stores.sites.overview(weeks.name, str(last_day))
    forecasts, sites, earlier = _forecasts(weeks, others), [], []
    for site in (one for one in overview if not one["closed"]):
        by_start = {one["window_start"]: one for one in found.get(site["name"], [])}
        own = [by_start.get(str(start)) for start in starts]
        scores = [one["risk_score"] if one else None for one in own]
        earlier.append(_highest(scores[1:3]))
        sites.append(
            {
                "site": site["name"],
                "score": _highest(scores[:2]),
                "trend": _trend(scores[1], scores[2 : 2 + _COMPARED_WEEKS]),
                "quiet": _highest(scores[:2]) is None,
                "last_note": site["last_note"],
                "control_share": shares.get(site["name"]),
                "last_week": _noted(own[1]),
                "running_week": _noted(own[0]),
                "weeks": [{key: one[key] for key in _BRIEF} for one in own[:shown][::-1] if one],
                "forecast": forecasts.get(site["name"]),
            }
        )
    now = _ranks([site["score"] for site in sites])
    for site, rank, before in zip(sites, now, _ranks(earlier), strict=True):
        site |= {"rank": rank, "rank_change": before - rank if before and rank else None}
    sites.sort(key=lambda site: (site["quiet"], site["rank"] or 0, site["site"].casefold()))
    return {
        "model": weeks.name,
        "version": weeks.model.version,
        "as_of": str(day),
        "last_week": str(starts[1]),
        "running_week": str(starts[0]),
        "unvalidated": not weeks.predictor.bundle.manifest.validated,
        "outdated": weeks.predictor.outdated,
        "sites": sites,
        "closed": sorted(one["name"] for one in overview if one["closed"]),
    }


def _noted(week: Answer | None) -> Answer | None:
    return week if week and week["note_count"] else None


def _highest(scores: list[float | None]) -> float | None:
    return max((one for one in scores if one is not None), default=None)


def _ranks(scores: list[float | None]) -> list[int | None]:
    """Equal scores share a rank."""
    known = sorted(-one for one in scores if one is not None)
    return [None if one is None else bisect_left(known, -one) + 1 for one in scores]


def _trend(last: float | None, before: list[float | None]) -> str | None:
    if last is None or not (known := [one for one in before if one is not None]):
        return None
    change = last - fmean(known)
    return "steady" if abs(change) < _CLEAR_CHANGE else "rising" if change > 0 else "falling"


def _forecasts(weeks: StoredWeeks, models: Iterable[Model]) -> dict[str, Row]:
    """From the forecast that knows most of these sites, under any of their spellings."""
    names = weeks.stores.sites.names(weeks.name)
    found = [
        {
            names[key]: own | {"model": model.name}
            for key, own in model.predictor.outlook(names).items()
        }
        for model in models
        if isinstance(model.predictor, ForecastPredictor)
    ]
    return max(found, key=len, default={})
