"""Running counts of the standing labels, so that no status has to read the labels themselves."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from siterisk.store.database import Database, in_parts, insert_into
from siterisk.store.tables import label_counts, labels

BLOCK = 1_000  # ids that are counted together
_SUMS = ("labels", "agreed", "sampled", "sampled_agreed")
_COUNTED = ("id", "model", "reviewer", "at", "agreement", "sampled", "aside_reason")


def week_of(moment: str) -> str:
    day = date.fromisoformat(moment[:10])
    return (day - timedelta(day.weekday())).isoformat()


def count(connection: sa.Connection, chosen: sa.ColumnElement[bool], sign: int = 1) -> None:
    """Adds the standing labels among those to the counts, or takes them off."""
    totals: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    for row in connection.execute(sa.select(*labels.c[_COUNTED]).where(chosen, labels.c.standing)):
        place = (row.model, row.id // BLOCK, row.reviewer, week_of(row.at), row.aside_reason)
        marks = (True, row.agreement, row.sampled, row.sampled and row.agreement)
        totals[place].update(
            {name: sign * bool(one) for name, one in zip(_SUMS, marks, strict=True)}
        )
    if totals:
        new, keys = insert_into(label_counts, connection), label_counts.primary_key.columns.keys()
        added = {name: label_counts.c[name] + new.excluded[name] for name in _SUMS}
        connection.execute(
            new.on_conflict_do_update(index_elements=keys, set_=added),
            [dict(zip(keys, place, strict=True), **sums) for place, sums in totals.items()],
        )


def change(connection: sa.Connection, ids: Iterable[int], **values: Any) -> None:
    """The one way to change the state of labels, so that the counts follow."""
    for part in in_parts(ids):
        chosen = labels.c.id.in_(part)
        count(connection, chosen, -1)
        connection.execute(labels.update().where(chosen).values(**values))
        count(connection, chosen)


class LabelCounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by(self, model: str, *groups: str) -> list[dict[str, Any]]:
        """`labels`, `agreed`, `sampled` and `sampled_agreed`, for each of those groups."""
        columns = [label_counts.c[name] for name in groups]
        sums = [sa.func.sum(label_counts.c[name]).label(name) for name in _SUMS]
        query = sa.select(*columns, *sums).filter_by(model=model).group_by(*columns)
        return self._database.rows(query.having(sums[0] > 0).order_by(*columns))

    def after(self, model: str, label_id: int) -> int:
        """How many standing labels came after that one."""
        block = label_id // BLOCK
        rest = labels.c.id.between(label_id + 1, (block + 1) * BLOCK - 1)
        near = sa.select(sa.func.count()).where(labels.c.model == model, rest, labels.c.standing)
        later = sa.select(sa.func.coalesce(sa.func.sum(label_counts.c.labels), 0)).where(
            label_counts.c.model == model, label_counts.c.block > block
        )
        return self._database.scalar(sa.select(near.scalar_subquery() + later.scalar_subquery()))
