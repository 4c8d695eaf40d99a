"""Which labels training has taken, and so which are waiting."""

import sqlalchemy as sa

from siterisk.store.database import Database
from siterisk.store.labels.counts import LabelCounts
from siterisk.store.tables import intakes, labels, rulings


class TakenLabels:
    def __init__(self, database: Database) -> None:
        self._database, self._counts = database, LabelCounts(database)

    def record(self, model: str, through_label: int, run_id: str | None = None) -> None:
        """A run that resumes after a kill replaces its own earlier entry."""
        with self._database.writing() as connection:
            if run_id is not None:
                connection.execute(intakes.delete().where(intakes.c.run_id == run_id))
                _meet_rulings(connection, model)
            entry = {"model": model, "run_id": run_id, "through_label": through_label}
            connection.execute(intakes.insert().values(**entry, failed=False))

    def give_back(self, model: str, run_id: str) -> None:
        """The run failed, so its labels wait again. If it took none, all count as tried."""
        latest = sa.select(sa.func.coalesce(sa.func.max(labels.c.id), 0)).scalar_subquery()
        with self._database.writing() as connection:
            failure = intakes.update().filter_by(run_id=run_id).values(failed=True)
            if not connection.execute(failure).rowcount:
                entry = {"model": model, "run_id": run_id, "through_label": latest}
                connection.execute(intakes.insert().values(**entry, failed=True))
                _meet_rulings(connection, model)

    def waiting(self, model: str) -> int:
        return self._count_after(model, sa.not_(intakes.c.failed))

    def untried(self, model: str) -> int:
        """Waiting labels that no run has failed on."""
        return self._count_after(model, sa.true())

    def runs_begun(self, model: str) -> int:
        query = sa.select(sa.func.count(intakes.c.run_id)).where(intakes.c.model == model)
        return self._database.scalar(query)

    def _count_after(self, model: str, counted: sa.ColumnElement[bool]) -> int:
        taken = (
            sa.select(sa.func.max(intakes.c.through_label)).filter_by(model=model).where(counted)
        )
        return self._counts.after(model, self._database.scalar(taken) or 0)


def _meet_rulings(connection: sa.Connection, model: str) -> None:
    pending = rulings.update().filter_by(model=model, wants_run=True)
    connection.execute(pending.values(wants_run=False))
