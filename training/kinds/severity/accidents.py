"""Parses a table of accidents: its target, its levels and the role of each column."""

import numpy as np

from siterisk.errors import SiteriskError, quoted
from siterisk.kinds.severity.settings import AccidentData
from siterisk.schema import RecordSchema
from siterisk.tables.table import Table
from training.classes.names import require_enough
from training.contract import ColumnRole, DataSet
from training.kinds.severity.columns import infer_field
from training.kinds.severity.leaks import examine
from training.kinds.severity.levels import read_levels


def parse_accidents(table: Table, settings: AccidentData) -> tuple[DataSet, list[str | None]]:
    target = table.require(settings.target)
    id_column = table.require(settings.id) if settings.id else None
    ignored = {table.require(name) for name in settings.ignore}
    kept = {table.require(name) for name in settings.keep}
    types = {table.require(name): given for name, given in settings.types.items()}
    if target in {id_column, *ignored, *kept}:
        raise SiteriskError(f"{quoted(target)} is the target. Give it no other role.")
    if both := sorted(ignored & kept):
        raise SiteriskError(f"{quoted(both[0])} is in both `ignore` and `keep`. Choose one.")

    levels, ordered, labels = read_levels(table, target, settings.levels)
    labelled = [row for row, label in enumerate(labels) if label is not None]
    require_enough(table, len(labelled))
    if len(labelled) < len(table):
        table = table.take(labelled)
    index = {level: at for at, level in enumerate(levels)}
    truth = np.array([index[label] for label in labels if label is not None])

    roles, fields = [], []
    given_roles = dict.fromkeys(ignored, "ignored") | {id_column or "": "id", target: "target"}
    for name in table.columns:
        if name in given_roles:
            roles.append(ColumnRole(name=name, role=given_roles[name]))
            continue
        field = infer_field(table, name, types.get(name))
        finding = examine(field, field.parse(table), truth, levels)
        role = ColumnRole(name=name, role="input", type=field.type)
        if finding and finding.leave_out and name not in kept:
            role.role, role.note = "left out", finding.reason
        else:
            fields.append(field)
            notes = [finding.reason] if finding else []
            if field.blanks:
                notes.append(f"read as missing: {', '.join(map(quoted, field.blanks[:5]))}")
            role.note = "; ".join(notes)
        roles.append(role)
    if not fields:
        why = "".join(f"\n  {role.name}: {role.note}" for role in roles if role.note)
        raise SiteriskError(
            f"{table.source} has no column left to learn from. Bring columns that describe the "
            f"circumstances, or put one back with `--keep COLUMN`.{why}"
        )

    counts = dict(zip(levels, np.bincount(truth, minlength=len(levels)).tolist(), strict=True))
    listed = ", ".join(f"{level} ({count:,})" for level, count in counts.items())
    order_note = (
        f"Levels, mildest first: {listed}."
        if ordered
        else f"Levels: {listed}. Their order is not known. Coarser scales, the risk matrix and "
        "the gate's check of the gravest level need it: give it with `--levels A,B,…`."
    )
    data = DataSet(
        file=table.source or "",
        record_schema=RecordSchema(fields=fields, id=id_column),
        columns=roles,
        notes=[order_note],
        facts={"levels": levels, "ordered": ordered},
    )
    return data, labels
