"""Parses a log of accidents and its further tables, and sets the latest weeks aside."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from siterisk.errors import SiteriskError
from siterisk.kinds.site_forecast.back_test import as_rows
from siterisk.kinds.site_forecast.formula import Extra, Formula, Input, Known
from siterisk.kinds.site_forecast.history import (
    DATE,
    SITE,
    SiteNumbers,
    SiteWeeks,
    histories,
    monday_of,
)
from siterisk.kinds.site_forecast.predictor import RISK_DATE
from siterisk.kinds.site_forecast.settings import RISK, WEEKS, LogData
from siterisk.runtime.arrays import Mask
from siterisk.schema import RecordField, RecordSchema
from siterisk.tables.cells import category_key, commonest_spellings, date_order, fold, tidy
from siterisk.tables.table import Table
from training.contract import Attached, ColumnRole, DataSet, ParsedData

LOG = "log"
FEWEST_ACCIDENT_WEEKS = 20  # on each side, for a back-test to tell anything
_FEWEST_WEEKS, _WARM_UP_WEEKS = 8, 13
_MOST_SITE_WEEKS, _MOST_SCORED = 20_000_000, 200_000
_MOST_CATEGORIES, FOR_EVER = 30, 2**19
_OF_RISK = ("risk_score", "hazard_count", "grave_count")
_ISO_DATES = RecordField(name=DATE, type="date")


@dataclass
class Past:
    """The parsed tables, with their sites numbered alike."""

    sites: SiteNumbers
    log: SiteWeeks
    tables: dict[str, tuple[Table, SiteWeeks]]

    @classmethod
    def of(cls, aside: dict[str, Table]) -> "Past":
        sites = SiteNumbers()
        log = sites.read(aside[LOG], _ISO_DATES)
        names = sorted(aside.keys() - {LOG})
        return cls(
            sites, log, {one: (aside[one], sites.read(aside[one], _ISO_DATES)) for one in names}
        )

    @property
    def first(self) -> int:
        return int(self.log.weeks.min())

    @property
    def last(self) -> int:
        return int(self.log.weeks.max())

    def site_weeks(self, formula: Formula, start: int, end: int) -> SiteWeeks:
        """The sites in the table of weeks or, without one, those that have had an accident."""
        count = len(self.sites.names)
        if count * (end - start) > _MOST_SITE_WEEKS:
            raise SiteriskError(f"That is over {_MOST_SITE_WEEKS:,} site-weeks. Bring fewer years.")
        weeks = np.arange(start, end)
        every = SiteWeeks(np.repeat(np.arange(count), len(weeks)), np.tile(weeks, count))
        if WEEKS in self.tables:
            return every[formula.extras[WEEKS].rows_for(every, self.tables[WEEKS][1]) >= 0]
        return every[self.log.latest_before(every, FOR_EVER) >= 0]

    def known(self, formula: Formula, asked: SiteWeeks) -> Known:
        return formula.known(histories(self.log, self.first, asked), asked, self.tables)

    def had_accident(self, asked: SiteWeeks) -> Mask:
        return self.log.count_at(asked) > 0


def parse_log(table: Table, attached: Attached, settings: LogData) -> ParsedData:
    roles = {table.require(settings.site): SITE, table.require(settings.date): DATE}
    order = settings.dates or date_order(set(table.column(settings.date)))
    examples = [f"Site {letter}" for letter in "ABCDEFGH"]
    dates = RecordField(name=DATE, type="date", dates=order)
    schema = RecordSchema(fields=[RecordField(name=SITE, type="category", values=examples), dates])
    SiteNumbers().read(table.renamed(roles), dates, is_past=True)
    aside = {LOG: _cleaned(table.renamed(roles), schema.fields)}
    columns = [ColumnRole(name=name, role=roles.get(name, "ignored")) for name in table.columns]
    fields = {}
    for name, files in attached.items():
        fields[name], aside[name] = _further(name, files, settings, schema)
        columns += [
            ColumnRole(name=one.name, role=f"input, from {name}", type=one.type)
            for one in fields[name]
        ]
    past = Past.of(aside)
    if not len(past.log) or (span := past.last + 1 - past.first) < _FEWEST_WEEKS:
        raise SiteriskError(
            f"{table.source} covers under {_FEWEST_WEEKS} weeks. Bring a longer log."
        )
    start = past.first + min(_WARM_UP_WEEKS, span // 4)
    split = past.last + 1 - max(round(settings.holdout * (past.last + 1 - start)), 1)
    extras = {name: _extra(name, own, *past.tables[name], split) for name, own in fields.items()}
    formula = Formula(extras=extras, fits=[], usual=0, trained_until=split)
    earlier, later = (
        past.site_weeks(formula, *one) for one in ((start, split), (split, past.last + 1))
    )
    counts = [int(past.had_accident(one).sum()) for one in (earlier, later)]
    notes = [f"Accidents: {len(past.log):,}, in {span:,} weeks from {monday_of(past.first)}."]
    notes += [
        f"All of `--{name}` is from {monday_of(split)} or later, too late to learn from."
        for name, (_, places) in past.tables.items()
        if places.weeks.min() >= split - 1
    ]
    if not 0 < sum(counts) < len(earlier) + len(later):
        raise SiteriskError(
            "It needs weeks with and without an accident, at sites that were known before. "
            "Bring a longer log, or list the sites with `--weeks`, under the log's names for them."
        )
    if min(counts) < FEWEST_ACCIDENT_WEEKS:
        formula.trained_until, later = past.last + 1, later[:0]
        notes.append(
            f"Too few accidents to tell whether it forecasts: {counts[0]:,} site-weeks with one to "
            f"learn from and {counts[1]:,} to test on, where each needs {FEWEST_ACCIDENT_WEEKS}."
        )
    else:
        notes.append(f"The weeks from {monday_of(split)} are kept for the back-test.")
    if len(later) > _MOST_SCORED:  # whole sites, so that intervals by site still hold
        later = later[later.sites % (len(later) // _MOST_SCORED + 1) == 0]
    facts = {"formula": formula.model_dump(), "start": start}
    data = DataSet(
        file=table.source or "", record_schema=schema, columns=columns, notes=notes, facts=facts
    )
    rows = as_rows(later, past.sites.names, past.known(formula, later))
    return ParsedData(
        data, rows, past.had_accident(later).tolist(), aside, np.ones(len(rows), bool)
    )


def _cleaned(table: Table, fields: list[RecordField]) -> Table:
    SiteNumbers().read(table, fields[1])  # a faulty row is named here, by its file
    return RecordSchema(fields=fields).clean(table)


def _further(
    name: str, files: list[Table], settings: LogData, schema: RecordSchema
) -> tuple[list[RecordField], Table]:
    if len(files) > 1:
        raise SiteriskError(f"Give `--{name}` one file.")
    (table,), place = files, (SITE, RISK_DATE) if name == RISK else (settings.site, settings.date)
    named = dict(zip(map(table.require, place), (SITE, DATE), strict=True))
    unwanted = {*map(fold, [*named, *settings.ignore, SITE, DATE])}
    columns = (
        _OF_RISK if name == RISK else [one for one in table.columns if fold(one) not in unwanted]
    )
    table = table.renamed(named | {one: one for one in columns})
    fields = [_typed(table, column) for column in columns]
    return fields, _cleaned(table, [*schema.fields, *fields])


def _typed(table: Table, column: str) -> RecordField:
    try:
        (field := RecordField(name=column, type="number")).parse(table)
    except SiteriskError:
        return RecordField(name=column, type="category")
    return field


def _extra(
    name: str, fields: list[RecordField], table: Table, places: SiteWeeks, split: int
) -> Extra:
    """From the rows before the back-test alone."""
    rows, inputs = np.flatnonzero(places.weeks < split - 1), []
    seen = table.take(rows[:: len(rows) // 100_000 + 1].tolist())
    for field in fields:
        one = Input(field=field.model_copy())
        if field.type == "category":
            common = commonest_spellings(seen.columns[field.name])[:_MOST_CATEGORIES]
            one.field.values = [tidy(cell) for cell in common if category_key(cell)]
        elif len(numbers := (values := one.numbers(seen))[~np.isnan(values)]):
            one.centre, one.spread = float(numbers.mean()), float(numbers.std()) or 1
        inputs.append(one)
    gaps: Any = np.diff(np.unique(places[rows].codes))
    usual_gap = int(np.median(gaps[gaps < FOR_EVER])) if (gaps < FOR_EVER).any() else FOR_EVER
    # Months have four or five weeks, and a table with one row for each site holds for ever.
    if name == RISK:
        return Extra(inputs=inputs, reach=usual_gap if usual_gap < FOR_EVER else 1)
    return Extra(
        inputs=inputs,
        reach=usual_gap + (usual_gap > 1),
        delay=usual_gap * (1 < usual_gap < FOR_EVER),
    )
