"""Writes a version's scores for DVC and MLflow, and its report for people."""

import json
import shutil
from base64 import b64encode
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from siterisk.bundle import Manifest
from siterisk.schema import RecordField
from siterisk.tables.table import Table
from siterisk.tables.writing import write_table
from siterisk.text.pages import render
from siterisk.text.words import word_spans
from training.contract import Evaluation, Training
from training.data.preparation import Prepared
from training.reporting.figures import search_figure

_BARS = 8
_PROFILED_ROWS = 50_000


def write_report(
    folder: Path, manifest: Manifest, prepared: Prepared, training: Training, found: Evaluation
) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "figures").mkdir(parents=True)
    (folder / "metrics.json").write_text(json.dumps(found.metrics, indent=1), "utf-8")
    (folder / "training.json").write_text(training.model_dump_json(), "utf-8")
    calibration = {
        key: [row[key] for row in found.calibration] for key in ("predicted", "observed")
    }
    write_table([calibration], folder / "calibration.csv")
    completed = [trial for trial in training.trials if not trial.pruned]
    best = np.minimum.accumulate([trial.loss for trial in completed]).tolist()
    search = {"trial": [trial.number for trial in completed], "best_loss": best}
    write_table([search], folder / "search.csv")
    figures = found.figures | {"search": search_figure(training.trials)}
    for name, figure in figures.items():
        (folder / "figures" / f"{name}.svg").write_text(figure, "utf-8")

    table = prepared.rows.table.spread(_PROFILED_ROWS)
    page = render(
        Path(__file__).with_name("templates") / found.template,
        manifest=manifest,
        data=prepared.data,
        expert_rows=int(prepared.rows.from_expert.sum()),
        training=training,
        metrics=found.metrics,
        figures={name: b64encode(figure.encode()).decode() for name, figure in figures.items()},
        profile={
            one.name: _frequencies(one, table)
            for one in prepared.data.record_schema.fields
            if len(table)
        },
        **found.context,
    )
    (folder / "report.html").write_text(page, "utf-8")


def _frequencies(field: RecordField, table: Table) -> list[tuple[str, float]]:
    """The shares of the commonest categories, of ranges of numbers or lengths, or of years."""
    values: list[Any] = [value for value in field.parse(table) if value is not None]
    if field.type == "date":
        counts = sorted(Counter(str(day.year) for day in values).items())[-_BARS:]
    elif field.type == "text":
        lengths = Counter(2 ** len(word_spans(text)).bit_length() for text in values)
        counts = [(f"{top // 2} to {top - 1} words", n) for top, n in sorted(lengths.items())]
    elif field.type == "number" and len(set(values)) > _BARS:
        sizes, edges = np.histogram(values, _BARS)
        counts = [(f"{edges[at]:.4g} to {edges[at + 1]:.4g}", n) for at, n in enumerate(sizes)]
    else:
        counts = Counter(filter(None, field.clean(table))).most_common(_BARS)
    rest = {
        "(others)": len(values) - sum(n for _, n in counts),
        "(empty)": len(table) - len(values),
    }
    counts += [(name, n) for name, n in rest.items() if n]
    return [(name, n / len(table)) for name, n in counts]
