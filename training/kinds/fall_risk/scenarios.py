"""Parses a fall-risk model's files: its factors, and any rated scenarios."""

from typing import Any, get_args

from siterisk.errors import SiteriskError, quoted
from siterisk.kinds.fall_risk.factors import Factor, Factors
from siterisk.kinds.fall_risk.ratings import COLUMNS, rating_field
from siterisk.schema import RecordSchema
from siterisk.settings import DataSettings
from siterisk.tables.cells import fold, tidy
from siterisk.tables.table import Table
from training.contract import ColumnRole, DataSet, ParsedData

_MOST_FACTORS = 100


def read_factors(files: list[Table]) -> Factors:
    factors: dict[str, Factor] = {}
    for table in files:
        names = {name: name for name in ("factor", "group", "role", "safer", "terms")}
        for row, cells in enumerate(table.renamed(names).records()):
            given: dict[str, Any] = {name: fold(cells[name]) for name in ("group", "role", "safer")}
            for name in ("role", "safer"):
                if given[name] not in (choices := get_args(Factor.model_fields[name].annotation)):
                    raise table.fault(row, name, f"must be {' or '.join(choices)}")
            terms = [tidy(term) for term in cells["terms"].split(";") if term.strip()]
            if len(set(map(fold, terms))) < max(len(terms), 2):
                raise table.fault(
                    row, "terms", "needs two or more different terms, with semicolons between"
                )
            if not (name := tidy(cells["factor"])) or fold(name) in factors:
                raise table.fault(
                    row, "factor", "is empty or repeated. Give each factor its own name"
                )
            if any(
                one.group == given["group"] and one.role != given["role"]
                for one in factors.values()
            ):
                raise table.fault(row, "role", "differs from that of the others in its group")
            factors[fold(name)] = Factor(name=name, terms=terms, **given)
    if (
        len({factor.role == "barrier" for factor in factors.values()}) < 2
        or len(factors) > _MOST_FACTORS
    ):
        raise SiteriskError(
            f"Give up to {_MOST_FACTORS} factors, of which some are barriers and some are not."
        )
    return Factors(factors=list(factors.values()))


def parse_scenarios(table: Table, factors: Factors, settings: DataSettings) -> ParsedData:
    fields = [factor.field for factor in factors.factors]
    for name in settings.ignore:
        if fold(name) in {fold(field.name) for field in fields}:
            raise SiteriskError(
                f"{quoted(name)} is a factor. To drop it, give `--factors` a file without it."
            )
    if not table.columns:
        table = Table(
            {
                name: []
                for name in [*(one.name for one in fields), *COLUMNS, *filter(None, [settings.id])]
            },
            0,
        )
    schema = RecordSchema(fields=fields, id=table.require(settings.id) if settings.id else None)
    rated = {name: rating_field(column).parse(table) for column, name in COLUMNS.items()}
    labels: list[Any] = []
    for row, values in enumerate(zip(*rated.values(), strict=True)):
        if values.count(None) == 1:
            raise table.fault(
                row, list(COLUMNS)[values.index(None)], "is empty. Give both ratings, or neither"
            )
        labels.append(None if None in values else dict(zip(rated, values, strict=True)))
    roles = {table.require(one.name): ("input", one.group) for one in factors.factors}
    roles |= {table.require(column): ("target", "") for column in COLUMNS} | {
        schema.id or "": ("id", "")
    }
    data = DataSet(
        file=table.source or "no file",
        record_schema=schema,
        columns=[
            ColumnRole(name=name, role=role, note=note)
            for name in table.columns
            for role, note in [roles.get(name, ("ignored", ""))]
        ],
        notes=[] if any(labels) else ["With no ratings, it knows only the factors' directions."],
        facts=factors.model_dump(),
    )
    return ParsedData(data, table, labels)
