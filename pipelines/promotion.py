"""Moves a model's champion alias, by the gate's verdict or a person's, and logs why."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from siterisk.errors import ConflictError
from siterisk.predictor import open_predictor
from siterisk.registry import open_registry
from siterisk.registry.versions import Version
from siterisk.store.decisions import Action, Decision
from siterisk.store.stores import Stores

GATE = "gate"


class Promotions:
    def __init__(self, stores: Stores, name: str, job_id: str | None = None) -> None:
        self.stores, self.name, self._job_id = stores, name, job_id
        self.registry = open_registry(stores.workspace)

    @property
    def log(self) -> list[Decision]:
        return self.stores.decisions.of(self.name)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """No one else moves the alias within the block. It first finishes what a kill cut short."""
        with self.stores.lock(f"promote-{self.name}", vital=True):
            for decision in self.log:
                if not decision.applied:
                    self._apply(decision)
            yield

    def training(self) -> AbstractContextManager[None]:
        """No one else trains this model within the block."""
        name = self.name
        return self.stores.lock(f"train-{name}", f"another training of {name}", vital=True)

    def decide(
        self, version: int, action: Action, who: str, reasons: list[str], evidence: dict[str, Any]
    ) -> Decision:
        """Logs first, so that the alias never moves without a record."""
        evidence = evidence | ({"job": self._job_id} if self._job_id else {})
        decision = self.stores.decisions.add(self.name, version, action, who, reasons, evidence)
        self._apply(decision)
        return decision

    def _apply(self, decision: Decision) -> None:
        if decision.action.makes_champion:
            self.registry.set_champion(self.name, decision.version)
        self.stores.decisions.mark_applied(decision)

    def succession(self) -> list[Decision]:
        """The promotions that stand, oldest first. A rollback strikes out those after its own."""
        standing: list[Decision] = []
        for decision in self.log:
            if decision.action is Action.PROMOTED:
                standing.append(decision)
            elif decision.action is Action.ROLLED_BACK:
                while standing and standing[-1].version != decision.version:
                    standing.pop()
        return standing

    def rivals(self) -> list[Version]:
        """The champion, then the best of those before it."""
        if (champion := self.registry.champion(self.name)) is None:
            return []
        promotions = [one for one in self.succession() if one.version == champion.number]
        best = set(promotions[-1].evidence.get("best_versions", [])) if promotions else set()
        versions = self.registry.versions(self.name)
        return [champion, *(one for one in versions if one.number in best - {champion.number})]

    def promote(self, number: int | None, who: str, reason: str | None, force: bool) -> Decision:
        with self.locked():
            if number is None:
                number = self._awaiting_approval()
            open_predictor(self.registry.version(self.name, number).bundle)
            champion = self.registry.champion(self.name)
            if champion and champion.number == number:
                raise ConflictError(f"Version {number} is already the champion of {self.name}.")
            verdicts = [one for one in self.log if one.version == number and one.who == GATE]
            passed = bool(verdicts) and verdicts[-1].action is not Action.REJECTED
            if not passed and not force:
                cause = verdicts[-1].reasons[0] if verdicts else "It has not been judged."
                raise ConflictError(
                    f"Version {number} did not pass the gate. {cause} "
                    "To promote it all the same, add `--force`."
                )
            # A person who overrules the gate also frees later versions from the earlier bounds.
            best = verdicts[-1].evidence.get("best_versions", []) if passed else []
            evidence = {"from": champion and champion.number, "best_versions": best}
            reasons = [reason or ("Approved." if passed else "Promoted against the gate.")]
            return self.decide(
                number, Action.PROMOTED, who, reasons, evidence | {"forced": not passed}
            )

    def _awaiting_approval(self) -> int:
        if number := self.stores.decisions.candidate(self.name):
            return number
        raise ConflictError(
            f"No version of {self.name} awaits approval. Name one: "
            f"`siterisk promote {self.name} VERSION`. `siterisk status {self.name}` lists them."
        )

    def rollback(self, who: str, reason: str | None) -> Decision:
        with self.locked():
            champion = self.registry.champion(self.name)
            earlier = [one.version for one in self.succession()]
            while champion and earlier and earlier[-1] == champion.number:
                earlier.pop()
            if champion is None or not earlier:
                raise ConflictError(
                    f"{self.name} has no earlier champion. `siterisk status {self.name}` lists "
                    "its versions, and `siterisk promote` serves any of them."
                )
            open_predictor(self.registry.version(self.name, earlier[-1]).bundle)
            reasons = [reason or f"Rolled back from version {champion.number}."]
            evidence = {"from": champion.number, "from_inputs": champion.lineage.inputs}
            return self.decide(earlier[-1], Action.ROLLED_BACK, who, reasons, evidence)
