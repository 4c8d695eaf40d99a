"""Fills an HTML template, in which users' text stays text."""

from pathlib import Path
from typing import Any


def render(template: Path, **context: Any) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(template.parent)
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return pages.get_template(template.name).render(**context)
