"""The site-forecast kind's predictor. It answers once for each site of a log."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, ClassVar

import numpy as np
from safetensors.numpy import load_file

from siterisk.bundle import Bundle
from siterisk.errors import SiteriskError, quoted
from siterisk.kinds.site_forecast.back_test import carried
from siterisk.kinds.site_forecast.formula import FORMULA, PAST, Formula, Known
from siterisk.kinds.site_forecast.history import (
    DATE,
    HISTORY,
    SITE,
    SiteNumbers,
    SiteWeeks,
    histories,
    monday_of,
    week_of,
)
from siterisk.kinds.site_forecast.settings import EXTRAS, RISK, WEEKS, ForecastOptions
from siterisk.predictor import Answer, Period, Predictor
from siterisk.runtime.arrays import Floats
from siterisk.schema import RecordField
from siterisk.settings import Section
from siterisk.tables.cells import category_key, to_text
from siterisk.tables.frames import as_records, flat_columns
from siterisk.tables.table import Table

SITES, LOG = "sites.json", "log.safetensors"
RISK_DATE = "window_end"  # its notes are known only then
_LABELS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_FEWEST_WEEKS = 26
_NOTABLE = 0.1  # in log odds


class ForecastPredictor(Predictor):
    operations: ClassVar[dict[str, type[Section]]] = {
        "predict": ForecastOptions,
        "explain": ForecastOptions,
    }
    grouped = frozenset(operations)
    content_is_identity = True
    column_options = (SITE, DATE)

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self.formula = Formula.model_validate_json((bundle.folder / FORMULA).read_bytes())
        self._names, self._arrays = (
            json.loads((bundle.folder / SITES).read_bytes()),
            load_file(bundle.folder / LOG),
        )

    @property
    def watched(self) -> list[RecordField]:
        return []  # new sites and later dates are no drift

    def predict(self, table: Table, options: ForecastOptions) -> list[Answer]:
        return [
            {key: part for key, part in one.items() if key != "explanation"}
            for one in self.explain(table, options)
        ]

    def explain(self, table: Table, options: ForecastOptions) -> list[Answer]:
        sites, dates, until = SiteNumbers(), self.schema.field(DATE), options.until
        log = sites.read(table, dates, until, is_past=True)
        log = log[log.weeks < week_of(date.max)]
        if not len(log):
            return []
        week, first = (week_of(until) if until else int(log.weeks.max())) + 1, int(log.weeks.min())
        tables, listed = {}, [log.sites]
        for name in EXTRAS:
            if (given := getattr(options, name)) is not None:
                if name not in self.formula.extras:
                    raise SiteriskError(f"It was trained without `{name}`. Leave that option out.")
                own = self._further(name, given)
                tables[name] = own, sites.read(own, dates, until)
        if WEEKS in tables:
            places = tables[WEEKS][1]
            age = week - self.formula.extras[WEEKS].delay - places.weeks
            listed.append(places.sites[(age > 0) & (age <= self.formula.extras[WEEKS].reach)])
        asked = SiteWeeks(numbers := np.unique(np.concatenate(listed)), np.full(len(numbers), week))
        known = self.formula.known(histories(log, first, asked), asked, tables)
        (chances, shares), start = self.formula.chances(known), monday_of(week)
        short = [f"the log covers only {week - first} weeks"] * (week - first < _FEWEST_WEEKS)
        if (silent := week - 1 - int(log.weeks.max())) > _FEWEST_WEEKS:
            short.append(f"the log has no accident in its last {silent} weeks, so it may be stale")
        order = sorted(range(len(asked)), key=lambda at: (-chances[at], sites.names[numbers[at]]))
        lacking = {name: ~known.has(name) for name in self.formula.extras}
        return [
            {
                "rank": rank,
                "site": sites.names[numbers[row]],
                "week_start": str(start),
                "week_end": str(start + timedelta(6)),
                **self._answer(known, row, float(chances[row]), shares),
                "needs_review": bool(short),
                "warnings": short
                + [f"it has no recent row in `{name}`" for name in lacking if lacking[name][row]],
            }
            for rank, row in enumerate(order, 1)
        ]

    def _further(self, name: str, given: Any) -> Table:
        table = given if isinstance(given, Table) else Table.from_records(as_records(given), ())
        data: Any = self.bundle.settings.data
        own = {DATE: RISK_DATE} if name == RISK else {SITE: data.site, DATE: data.date}
        table = table.aliased({key: column for key, column in own.items() if not table.find(key)})
        for one in self.formula.extras[name].inputs:
            table.require(one.field.name)
        return table

    def _answer(self, known: Known, row: int, chance: float, shares: dict[str, Floats]) -> Answer:
        month, year = (
            int(known.history[row, HISTORY.index(one)]) for one in ("past_month", "past_year")
        )
        values = {PAST: f"{month} in 4 weeks, {year} in the past year"}
        for name, (table, rows) in known.extras.items():
            for field in (one.field.name for one in self.formula.extras[name].inputs):
                values[field] = table.column(field)[rows[row]] if rows[row] >= 0 else ""
        factors = [
            {
                "field": name,
                "value": values[name] or None,
                "contribution": round(float(one[row]), 4),
            }
            for name, one in shares.items()
            if not np.isnan(one[row])
        ]
        factors.sort(key=lambda one: -abs(one["contribution"]))  # type: ignore[arg-type]
        return {
            "probability": round(chance, 6),
            "prediction": round(chance, 6),
            "times_usual": round(chance / self.formula.usual, 2),
            "accidents_in_4_weeks": month,
            "accidents_in_year": year,
            "reasons": list(_reasons(factors)),
            "explanation": {"factors": factors},
        }

    def predict_columns(self, table: Table, options: Mapping[str, Any]) -> dict[str, list[Any]]:
        answers = self.answer("predict", table, options)
        return flat_columns([one | {"reasons": "; ".join(one["reasons"])} for one in answers])

    def sheet(
        self, operation: str, table: Table, options: Mapping[str, Any]
    ) -> dict[str, list[Any]]:
        if not (columns := self.predict_columns(table, options)):
            raise SiteriskError(f"{table.source} has no accident up to that day. Give a later one.")
        return {name: cells for name, cells in columns.items() if name != "prediction"}

    def outlook(self, keys: Iterable[str]) -> dict[str, dict[str, Any]]:
        """For those sites of its own log: the week after that log, and the weeks before it."""
        by_key, arrays, found = SiteNumbers(self._names).by_key, self._arrays, {}
        for key in (one for one in keys if one in by_key):
            own = (arrays[name][by_key[key]].tolist() for name in ("chances", "accidents"))
            *past, coming = (
                {
                    "week_start": str(monday_of(week)),
                    "probability": round(chance, 6),
                    "accidents": count,
                }
                for week, chance, count in zip(arrays["shown"].tolist(), *own, strict=True)
            )
            if coming["probability"]:
                past = [one for one in past if one["probability"]]
                found[key] = {name: coming[name] for name in ("week_start", "probability")} | {
                    "past": past
                }
        return found

    def subjects(self, table: Table, answers: list[Answer]) -> list[dict[str, str]]:
        return [{SITE: one["site"], DATE: one["week_start"]} for one in answers]

    def period(self, answer: Answer) -> Period:
        return Period(category_key(answer["site"]), answer["week_start"], 1)

    def title(self, answer: Answer) -> str:
        return f"{answer['site']}, from {answer['week_start']}"

    def doubt(self, answer: Answer) -> float:
        return float(answer["probability"])

    def label_schema(self) -> dict[str, Any]:
        return {"type": "boolean"}

    def label_form(self, answer: Answer) -> dict[str, Any]:
        choices = {"There was an accident": True, "There was none": False}
        return {
            "choices": [{"words": key, "label": one} for key, one in choices.items()],
            "numbers": [],
        }

    def label_columns(self) -> dict[str, str]:
        return {"accident": ""}

    def check_label(self, label: Any) -> bool:
        if isinstance(label, list | dict) or (key := category_key(to_text(label))) not in _LABELS:
            raise SiteriskError(
                f"{quoted(label)} is neither true nor false. Did that week have an accident?"
            )
        return _LABELS[key]

    def known_of(self, table: Table) -> Known:
        """A back-test's rows bring their own history. A label gets that of this version's log."""
        known, log = carried(table), SiteWeeks(self._arrays["sites"], self._arrays["weeks"])
        asked = SiteNumbers(self._names).read(table, self.schema.field(DATE))
        is_label = np.isnan(known.history[:, 0])
        if (asked.weeks[~is_label] < self.formula.trained_until).any():
            raise SiteriskError("it learned from some of the weeks on which it would be scored.")
        known.history[is_label] = histories(log, int(self._arrays["first"][0]), asked[is_label])
        return known

    def own_labels(self, table: Table, labels: Sequence[Any]) -> list[Any]:
        return list((self.formula.chances(self.known_of(table))[0] >= 0.5).tolist())

    def losses(self, table: Table, labels: Sequence[Any]) -> Floats:
        chances = self.formula.chances(self.known_of(table))[0]
        return -np.log(np.where(labels, chances, 1 - chances))

    def baseline_losses(self, labels: Sequence[Any]) -> Floats:
        return -np.log(np.where(labels, self.formula.usual, 1 - self.formula.usual))


def _reasons(factors: list[dict[str, Any]]) -> Iterable[str]:
    for one in factors[:3]:
        if abs(share := one["contribution"]) >= _NOTABLE or one["field"] == PAST:
            yield f"{one['field']} ({one['value'] or 'not known'}): odds times {np.exp(share):,.2f}"
