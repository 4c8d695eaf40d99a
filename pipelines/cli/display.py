"""Results as text for a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from siterisk.errors import quoted
from siterisk.store.decisions import Action, Decision
from training.contract import DataSet


def printable(text: object) -> str:
    return "".join(filter(str.isprintable, str(text)))


def aligned(rows: Sequence[Sequence[object]]) -> str:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def data_set(data: DataSet) -> str:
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
        Action.AWAITING_APPROVAL: f"version {version} awaits `siterisk promote {name} {version}`",
        Action.DECLINED: f"version {version} was declined",
    }[decision.action]
    return "\n  ".join([f"{name}: {headline}.", *map(printable, decision.reasons)])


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
    lines += [f"  {line}" for line in _watched(model)]
    for one in model["decisions"][-5:]:
        action = "rolled back to" if one["action"] is Action.ROLLED_BACK else one["action"]
        lines.append(f"  {one['at']} {one['who']}: {action} version {one['version']}")
        lines += [f"    {printable(reason)}" for reason in one["reasons"]]
    lines += [f"  {run_line(run)}" for run in reversed(model["runs"][:5])]
    return "\n".join(lines)


def _watched(model: dict[str, Any]) -> Iterator[str]:
    if model["outdated"]:
        yield f"{model['outdated']}."
    if count := model["withdrawn_in_champion"]:
        yield f"The champion still holds {count:,} withdrawn labels. A retraining run replaces it."
    for one in model["labels_set_aside"]:
        yield f"{one['labels']:,} labels are set aside. {printable(one['reason'])}"
    if live := model["live_accuracy"]:
        yield (
            f"Live accuracy: {live['value']:.0%} ({live['low']:.0%} to {live['high']:.0%}), on "
            f"{live['labels']:,} answers drawn at random since {live['since']}."
        )
    if weeks := model["agreement"][-4:]:
        agreed, labels = (sum(week[part] for week in weeks) for part in ("agreed", "labels"))
        yield f"Experts agreed with {agreed:,} of {labels:,} answers since {weeks[0]['week']}."
    if drift := model["drift"]:
        drifted = [one for one in drift["columns"] if one["drifted"]]
        verdict = (
            "Drift" if drifted else "No drift" if drift["columns"] else "Too few to judge drift"
        )
        yield f"{verdict} in {drift['rows']:,} served records, {drift['from']} to {drift['to']}."
        for one in drifted:
            changes = ", ".join(
                f"{quoted(change['of'])} {change['trained']:.0%} to {change['served']:.0%}"
                for change in one["changes"]
            )
            yield f"  {quoted(one['column'])}, distance {one['distance']:.2f}: {changes}"
    if shadow := model["shadow"]:
        yield (
            f"In shadow, version {shadow['version']} gave the champion's answer {shadow['same']:,} "
            f"times in {shadow['answers']:,}, and refused {shadow['refused']:,}. Of "
            f"{shadow['labels']:,} new labels it agreed with {shadow['candidate_agreed']:,}, "
            f"and the champion with {shadow['champion_agreed']:,}."
        )


def _version_row(version: dict[str, Any]) -> tuple[object, ...]:
    lineage = version["lineage"]
    commit = (lineage["commit"] or "")[:8] + ("+edits" if lineage["uncommitted_changes"] else "")
    origin = (lineage["data_hash"][:8], commit, lineage["label_count"])
    return (version["version"], version["state"], *origin, scores(version["scores"], most=1))


def ruling_line(ruling: dict[str, Any]) -> str:
    done = {
        "retract": "retracted",
        "erase": "erased",
        "set-aside": "set aside",
        "release": "released",
    }
    return printable(
        f"{ruling['who']} {done[ruling['action']]} {ruling['labels']:,} labels. {ruling['reason']}"
    ).strip()


def label_overview(found: dict[str, Any]) -> str:
    def share(part: dict[str, int]) -> str:
        return f"{part['agreed'] / part['of']:.0%} of {part['of']:,}" if part["of"] else "-"

    def brief(record: dict[str, str]) -> str:
        return quoted(", ".join(filter(None, record.values())))

    reviewers = [
        (
            one["reviewer"],
            f"{one['labels']:,}",
            share(one["with_others"]),
            share(one["with_model"]),
            " ".join(f"{part['labels']:,}: {part['reason']}" for part in one["set_aside"])
            or "none",
        )
        for one in found["reviewers"]
    ]
    cases = [
        (
            brief(case["record"]),
            "; ".join(
                f"{one['reviewer']}: {one['label']} (id {one['id']})" for one in case["labels"]
            ),
        )
        for case in found["disagreements"]
    ]
    labels = [
        (one["id"], one["at"], one["reviewer"], one["label"], one["state"], brief(one["record"]))
        for one in found["labels"]
    ]
    sections: list[tuple[str, tuple[str, ...], list[Any]]] = [
        (
            "Reviewers",
            ("NAME", "LABELS", "AGREES WITH OTHERS", "WITH THE MODEL", "SET ASIDE"),
            reviewers,
        ),
        (f"Reviewers disagree on {found['disputed_cases']:,} cases", ("RECORD", "LABELS"), cases),
        ("Latest labels", ("ID", "TIME", "REVIEWER", "LABEL", "STATE", "RECORD"), labels),
        (
            "Latest rulings",
            ("TIME", "RULING"),
            [(one["at"], ruling_line(one)) for one in found["rulings"]],
        ),
    ]
    shown = [f"{title}:\n{aligned([header, *rows])}" for title, header, rows in sections if rows]
    return "\n\n".join(shown) or "There are no such labels."
