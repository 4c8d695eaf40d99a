"""The forecast's logistic regression: its inputs as numbers, and its weights."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from siterisk.kinds.site_forecast.history import SiteWeeks
from siterisk.kinds.site_forecast.settings import RISK
from siterisk.runtime.arrays import Floats, Indices, Mask, sigmoid
from siterisk.schema import RecordField
from siterisk.tables.table import Table

FORMULA = "formula.json"
PAST = "past accidents"
# Added to each rate. The fit then sets a site with few accidents near those that are like it.
_LEAST_RATE = 0.01


class Input(BaseModel):
    """One column of a further table."""

    field: RecordField
    centre: float = 0
    spread: float = 1

    def numbers(self, table: Table) -> Floats:
        """Sizes and hours span orders of magnitude, so they count by their logarithms."""
        return np.arcsinh(np.array(self.field.parse(table), float))

    def encoded(self, table: Table, rows: Indices) -> Floats:
        """Row -1 is one with nothing known."""
        own = (
            table
            if table.find(self.field.name)
            else Table({self.field.name: [""] * len(table)}, len(table))
        )
        if self.field.type == "number":
            values = (np.append(self.numbers(own), np.nan)[rows] - self.centre) / self.spread
            return np.column_stack([np.nan_to_num(values).clip(-4, 4), np.isnan(values)])
        places = {key: at for at, key in enumerate(self.field.spellings)}
        found = np.array([*(places.get(str(one), -1) for one in self.field.parse(own)), -1])
        return (found[rows, None] == np.arange(len(places))).astype(float)


class Extra(BaseModel):
    inputs: list[Input]
    reach: int  # the weeks for which one of its rows holds
    delay: int = 0  # the weeks until it does: a month's row may be dated on its first day

    def rows_for(self, asked: SiteWeeks, places: SiteWeeks) -> Indices:
        return places.latest_before(SiteWeeks(asked.sites, asked.weeks - self.delay), self.reach)


@dataclass(frozen=True)
class Known:
    """Of some site-weeks: their histories and, for each further table given, their rows in it."""

    history: Floats
    extras: dict[str, tuple[Table, Indices]]

    def has(self, name: str) -> Mask:
        """A week without notes still tells something. One without attributes does not."""
        if name not in self.extras:
            return np.zeros(len(self.history), bool)
        return (self.extras[name][1] >= 0) | (name == RISK)


class Fit(BaseModel):
    extras: list[str]
    weights: list[float]
    means: list[float]  # of the inputs in training
    bias: float


class Formula(BaseModel):
    extras: dict[str, Extra]
    fits: list[Fit]  # one for each choice of the further tables, the log alone first
    usual: float  # the share of site-weeks with an accident
    trained_until: int  # the first week that it did not learn from

    def known(
        self, history: Floats, asked: SiteWeeks, tables: dict[str, tuple[Table, SiteWeeks]]
    ) -> Known:
        extras = {
            name: (table, self.extras[name].rows_for(asked, places))
            for name, (table, places) in tables.items()
            if name in self.extras
        }
        return Known(history, extras)

    def blocks(self, known: Known, extras: list[str]) -> list[tuple[str, Floats]]:
        """The inputs, under the names by which reasons call them."""
        rates, since, age = known.history[:, :3], known.history[:, 3], known.history[:, 4]
        logs = np.log(rates + _LEAST_RATE)
        past = [logs, np.sqrt(rates[:, 2]), np.log1p(since), np.exp(-age / 26), age == 0]
        return [(PAST, np.column_stack(past))] + [
            (one.field.name, one.encoded(*known.extras[name]))
            for name in extras
            for one in self.extras[name].inputs
        ]

    def logits(self, known: Known, fit: Fit) -> tuple[Floats, dict[str, Floats]]:
        """Also each block's share of them, beside a usual site."""
        shares, start = {}, 0
        for name, block in self.blocks(known, fit.extras):
            own = slice(start, start := start + block.shape[1])
            shares[name] = ((block - fit.means[own]) * fit.weights[own]).sum(axis=1)
        return sum(shares.values(), np.full(len(known.history), fit.bias)), shares

    def chances(self, known: Known) -> tuple[Floats, dict[str, Floats]]:
        """Each site-week by the fit that uses just the further tables that tell of it."""
        count = len(known.history)
        logits, shares = np.zeros(count), defaultdict[str, Floats](lambda: np.full(count, np.nan))
        for fit in self.fits:
            rows = np.ones(count, bool)
            for name in self.extras:
                rows &= known.has(name) == (name in fit.extras)
            if rows.any():
                own, parts = self.logits(known, fit)
                logits[rows] = own[rows]
                for name, part in parts.items():
                    shares[name][rows] = part[rows]
        return sigmoid(logits).clip(1e-6, 1 - 1e-6), shares
