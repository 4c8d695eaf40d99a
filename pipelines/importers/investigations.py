"""OSHA's accident investigations, as circumstances with a degree of injury."""

from collections.abc import Iterable

from pipelines.importers.base import Imported, Industries
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import Table

_TARGET = "Degree of Injury"
# The file names no industry, but these are filled in only for construction.
_PROJECT = ["Construction End Use", "Building Stories", "Project Cost", "Project Type"]
_CIRCUMSTANCES = ["Event type", "Environmental Factor", "Human Factor", "Task Assigned"]


def import_file(chunks: Iterable[Table], industries: Industries) -> Imported:
    found = Imported("osha-severity", "severity", {"target": _TARGET, "id": "id"})
    found.notes.append(
        "The date, texts and injury columns are left out, as they give the outcome away."
    )
    if industries == "construction":
        found.notes.append("If these rows are too few to pass the gate, import `--industries all`.")
    names = {"summary_nr": "id"} | {name: name for name in [*_PROJECT, *_CIRCUMSTANCES, _TARGET]}
    for table in chunks:
        for row in table.renamed(names).records():
            if not found.wants(
                industries, any(category_key(row[name]) not in ("", "0") for name in _PROJECT)
            ):
                continue
            if category_key(row[_TARGET]):
                found.rows.append({name: tidy(cell) for name, cell in row.items()})
            else:
                found.left_out["without a degree of injury"] += 1
    return found
