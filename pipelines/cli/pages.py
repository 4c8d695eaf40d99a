"""Results as HTML pages."""

from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from siterisk.predictor import Answer

_TREND_WINDOWS = 52


def write_page(path: Path, template: str, **context: Any) -> None:
    pages = Environment(
        loader=PackageLoader("pipelines.cli"), autoescape=True, undefined=StrictUndefined
    )
    path.write_text(pages.get_template(template).render(**context), "utf-8")


def write_weekly_report(path: Path, windows: list[Answer], provenance: str) -> None:
    """The sites with the latest notes come first, and among them the riskiest."""
    sites = [list(own) for _, own in groupby(windows, key=lambda window: window["site"])]
    sites.sort(key=lambda own: (own[-1]["window_start"], own[-1]["risk_score"] or 0), reverse=True)
    write_page(path, "weekly.html", sites=sites, provenance=provenance, trend=_TREND_WINDOWS)
