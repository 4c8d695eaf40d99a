"""Results as text for a terminal."""

from collections.abc import Sequence
from typing import Any

from siterisk.store.decisions import Action, Decision
from training.contract import DataSet


def aligned(rows: Sequence[Sequence[object]]) -> str:
    cells = [["".join(filter(str.isprintable, str(cell))) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def understood(data: DataSet) -> str:
    columns = [(column.name, column.role, column.type, column.note) for column in data.columns]
    lines = [
        f"{data.file}: {data.rows:,} rows",
        aligned([("COLUMN", "ROLE", "TYPE", "NOTE"), *columns]),
    ]
    if any(column.role == "left out" for column in data.columns):
        lines.append("To use a column that was left out, add the model again with `--keep COLUMN`.")
    return "\n".join(lines + data.notes)


def decided(decision: Decision) -> str:
    name, version = decision.model, decision.version
    headline = {
        Action.PROMOTED: f"version {version} is the champion",
        Action.ROLLED_BACK: f"version {version} is the champion again",
        Action.REJECTED: f"version {version} was rejected",
        Action.AWAITING_APPROVAL: f"version {version} awaits `siterisk promote {name}`",
    }[decision.action]
    return "\n  ".join([f"{name}: {headline}.", *decision.reasons])


def scores(metrics: dict[str, Any], most: int = 2) -> str:
    found = [(name, one) for name, one in metrics.items() if isinstance(one, dict) and "low" in one]
    return "; ".join(
        f"{name.replace('_', ' ')} {one['value']:.3f} "
        f"({one['low']:.3f} to {one['high']:.3f}, trivial {one['baseline']:.3f})"
        for name, one in found[:most]
    )


def run_line(run: dict[str, Any]) -> str:
    ending = f"version {run['version']} {run['outcome']}" if run["outcome"] else run["error"]
    return f"Run {run['id']} ({run['reason']}): {run['state']}" + (f", {ending}" if ending else "")


def model_status(model: dict[str, Any]) -> str:
    champion = f"champion is version {model['champion']}" if model["champion"] else "no champion"
    lines = [
        f"{model['name']}: {champion}; {model['labels']:,} labels, {model['labels_waiting']:,} "
        f"waiting (a run starts at {model['policy']['retrain_after']})"
    ]
    if versions := model["versions"]:
        header = ("VERSION", "STATE", "DATA", "COMMIT", "LABELS", "HOLDOUT (95% INTERVAL)")
        lines.append(aligned([header, *map(_version_row, versions)]))
        shown = next((one for one in versions if one["state"] == "champion"), versions[-1])
        lines.append(f"  Report of version {shown['version']}: {shown['report']}")
    for one in model["decisions"][-5:]:
        action = "rolled back to" if one["action"] is Action.ROLLED_BACK else one["action"]
        lines.append(f"  {one['at']} {one['who']}: {action} version {one['version']}")
        lines += [f"    {reason}" for reason in one["reasons"]]
    lines += [f"  {run_line(run)}" for run in reversed(model["runs"][:5])]
    return "\n".join(lines)


def _version_row(version: dict[str, Any]) -> tuple[object, ...]:
    lineage = version["lineage"]
    commit = (lineage["commit"] or "")[:8] + ("+edits" if lineage["uncommitted_changes"] else "")
    origin = (lineage["data_hash"][:8], commit, lineage["label_count"])
    return (version["version"], version["state"], *origin, scores(version["scores"], most=1))
