"""The log of what the gate and people decided, and the policy that they decide by."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from siterisk.errors import ConflictError
from siterisk.settings import Policy
from siterisk.store.database import Database, now
from siterisk.store.tables import decisions, policies


class Action(StrEnum):
    PROMOTED = "promoted"
    REJECTED = "rejected"
    AWAITING_APPROVAL = "awaiting approval"
    DECLINED = "declined"
    ROLLED_BACK = "rolled back"  # to the decision's version

    @property
    def makes_champion(self) -> bool:
        return self in (Action.PROMOTED, Action.ROLLED_BACK)


@dataclass(frozen=True)
class Decision:
    id: int
    model: str
    version: int
    action: Action
    who: str
    at: str
    reasons: list[str]
    evidence: dict[str, Any]
    applied: bool  # false between logging a promotion and moving the alias

    @property
    def outcome(self) -> dict[str, Any]:
        """As a run or a job reports it."""
        return {"outcome": self.action, "version": self.version, "reasons": self.reasons}


class DecisionLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        model: str,
        version: int,
        action: Action,
        who: str,
        reasons: list[str],
        evidence: dict[str, Any],
    ) -> Decision:
        entry: dict[str, Any] = {"model": model, "version": version, "action": action, "who": who}
        entry |= {"at": now(), "reasons": reasons, "evidence": evidence}
        with self._database.writing() as connection:
            insert = decisions.insert().values(**entry, applied=False).returning(decisions.c.id)
            return Decision(id=connection.execute(insert).scalar_one(), applied=False, **entry)

    def mark_applied(self, decision: Decision) -> None:
        with self._database.writing() as connection:
            connection.execute(decisions.update().filter_by(id=decision.id).values(applied=True))

    def of(self, model: str) -> list[Decision]:
        query = sa.select(decisions).where(decisions.c.model == model).order_by(decisions.c.id)
        rows = self._database.rows(query)
        return [Decision(action=Action(row.pop("action")), **row) for row in rows]

    def models(self) -> list[str]:
        query = sa.select(decisions.c.model).distinct().order_by(decisions.c.model)
        return [row["model"] for row in self._database.rows(query)]

    def candidate(self, model: str) -> int | None:
        """The version that awaits approval, if any."""
        query = sa.select(decisions.c.action, decisions.c.version).where(
            decisions.c.model == model, decisions.c.action != Action.REJECTED
        )
        last = self._database.rows(query.order_by(decisions.c.id.desc()).limit(1))
        return (
            last[0]["version"] if last and last[0]["action"] == Action.AWAITING_APPROVAL else None
        )

    def required_candidate(self, model: str) -> int:
        if number := self.candidate(model):
            return number
        raise ConflictError(
            f"No version of {model} awaits approval. `siterisk status {model}` lists its "
            f"versions, and `siterisk promote {model} VERSION` serves one."
        )


class Policies:
    """Each model's policy, copied out of `params.yaml` so that a worker needs no checkout."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def set(self, model: str, policy: Policy) -> None:
        with self._database.writing() as connection:
            connection.execute(policies.delete().where(policies.c.model == model))
            connection.execute(policies.insert().values(model=model, policy=policy.model_dump()))

    def get(self, model: str) -> Policy:
        stored = self._database.scalar(sa.select(policies.c.policy).filter_by(model=model))
        return Policy.model_validate(stored or {})

    def has(self, model: str) -> bool:
        return self._database.scalar(sa.select(sa.exists().where(policies.c.model == model)))
