"""Moves a model's champion alias, by the gate's decision or a person's, and logs why."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from siterisk.errors import ConflictError
from siterisk.labels.withdrawals import require_clean
from siterisk.predictor import open_predictor
from siterisk.registry import open_registry
from siterisk.registry.versions import Registry, Version
from siterisk.store.decisions import Action, Decision
from siterisk.store.labels.rulings import RELEASE, SET_ASIDE, Cause, Ruling
from siterisk.store.stores import Stores

GATE = "gate"


class Promotions:
    def __init__(
        self, stores: Stores, name: str, job_id: str | None = None, registry: Registry | None = None
    ) -> None:
        self.stores, self.name, self._job_id = stores, name, job_id
        self.registry = registry or open_registry(stores.workspace)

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

    def catch_up(self) -> None:
        """Applies what a kill or a migration has left unapplied."""
        if not all(decision.applied for decision in self.log):
            with self.locked():
                pass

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
        self._rule_on_labels(decision)
        if decision.action.makes_champion:
            self.registry.set_champion(self.name, decision.version)
        self.stores.decisions.mark_applied(decision)

    def _rule_on_labels(self, decision: Decision) -> None:
        """Or the next run would bring back what was turned down, or drop what was chosen."""
        version, before = decision.version, decision.evidence.get("from")
        if before is None:
            return
        versions = {one.number: one for one in self.registry.versions(self.name)}
        own, earlier = (
            versions[at].label_ids if at in versions else set() for at in (version, before)
        )

        def set_aside(ids: set[int], cause: Cause, reason: str) -> None:
            ruling = Ruling(
                self.name, SET_ASIDE, decision.who, reason, wants_run=cause is Cause.GATE
            )
            self.stores.rulings.set_aside(ruling, ids, cause)

        if decision.action is Action.REJECTED:
            blamed = self.stores.labels.ids(self.name, reviewer=decision.evidence["blamed"])
            set_aside(blamed & own - earlier, Cause.GATE, f"They made version {version} worse.")
        elif decision.action is Action.DECLINED:
            set_aside(
                own - earlier, Cause.DECISION, f"Version {version} added them, and was declined."
            )
        else:
            if version < before:
                reason = f"Version {before} held them, and was rolled back."
                set_aside(earlier - own, Cause.DECISION, reason)
            ruling = Ruling(
                self.name, RELEASE, decision.who, f"Version {version} holds them.", wants_run=False
            )
            self.stores.rulings.release(ruling, own, [Cause.GATE, Cause.DECISION])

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

    def unwanted_labels(self) -> set[int]:
        """Those that people have withdrawn or set aside. A version that holds any is no rival."""
        labels = self.stores.labels
        return labels.withdrawn(self.name) | labels.set_aside(
            self.name, Cause.PERSON, Cause.DECISION
        )

    def rivals(self) -> list[Version]:
        """The latest champion without unwanted labels, then the best of those before it."""
        if (champion := self.registry.champion(self.name)) is None:
            return []
        versions = {one.number: one for one in self.registry.versions(self.name)}
        unwanted, promotions = self.unwanted_labels(), self.succession()

        def clean(numbers: list[int]) -> Iterator[Version]:
            found = (versions[number] for number in numbers if number in versions)
            return (one for one in found if not (unwanted and one.label_ids & unwanted))

        line = [champion.number]
        for promotion in reversed(promotions):
            line.append(promotion.version)
            if promotion.evidence.get("forced"):
                break  # whoever overruled the gate wants nothing from before it
        if (first := next(clean(line), None)) is None:
            return []
        own = [one.evidence for one in promotions if one.version == first.number]
        best = own[-1].get("best_versions", []) if own else []
        return [first, *clean([number for number in best if number != first.number])]

    def promote(
        self, number: int | None, who: str, reason: str | None, force: bool, seen: int | None = None
    ) -> Decision:
        """`seen` is the champion that the person means to replace."""
        with self.locked():
            champion, number = (
                self._champion(seen),
                number or self.stores.decisions.required_candidate(self.name),
            )
            version = self.registry.version(self.name, number)
            open_predictor(version.bundle)
            if champion and champion.number == number:
                raise ConflictError(f"Version {number} is already the champion of {self.name}.")
            require_clean(self.stores, version)
            own = [one for one in self.log if one.version == number]
            by_gate = [one for one in own if one.who == GATE]
            if (objection := self._objection(number, own, by_gate)) and not force:
                raise ConflictError(f"{objection} To promote it all the same, add `--force`.")
            # A person who overrules the gate also frees later versions from the earlier bounds.
            best = [] if objection else by_gate[-1].evidence.get("best_versions", [])
            evidence = {"from": champion and champion.number, "best_versions": best}
            reasons = [reason or ("Promoted against the gate." if objection else "Approved.")]
            return self.decide(
                number, Action.PROMOTED, who, reasons, evidence | {"forced": bool(objection)}
            )

    def _objection(self, number: int, own: list[Decision], by_gate: list[Decision]) -> str | None:
        if not by_gate or by_gate[-1].action is Action.REJECTED:
            cause = by_gate[-1].reasons[0] if by_gate else "It has not been judged."
            return f"Version {number} did not pass the gate. {cause}"
        if own[-1].action is Action.DECLINED:
            return f"{own[-1].who} declined version {number}."
        if (
            not own[-1].action.makes_champion
            and self.stores.decisions.candidate(self.name) != number
        ):
            return f"Version {number} is superseded. See `siterisk status {self.name}`."
        return None

    def decline(
        self, number: int | None, who: str, reason: str | None, seen: int | None = None
    ) -> Decision:
        with self.locked():
            champion, waiting = (
                self._champion(seen),
                self.stores.decisions.required_candidate(self.name),
            )
            if number not in (None, waiting):
                raise ConflictError(f"Version {waiting} awaits approval, not version {number}.")
            inputs = self.registry.version(self.name, waiting).lineage.inputs
            evidence = {"from": champion.number if champion else 0, "from_inputs": inputs}
            return self.decide(waiting, Action.DECLINED, who, [reason or "Declined."], evidence)

    def _champion(self, seen: int | None) -> Version | None:
        champion = self.registry.champion(self.name)
        if seen is not None and (champion and champion.number) != seen:
            now = f"version {champion.number} is" if champion else "there is none"
            raise ConflictError(
                f"Version {seen} is not the champion of {self.name}; {now}. Nothing was changed. "
                "Look at the versions again."
            )
        return champion

    def rollback(self, who: str, reason: str | None, seen: int | None = None) -> Decision:
        with self.locked():
            champion, withdrawn = self._champion(seen), self.stores.labels.withdrawn(self.name)
            versions = {one.number: one for one in self.registry.versions(self.name)}
            line = [versions[one.version] for one in self.succession() if one.version in versions]
            earlier = [one for one in reversed(line) if one != champion]
            target = next((one for one in earlier if not one.label_ids & withdrawn), None)
            if champion is None or target is None:
                lack = "earlier champion" + " without withdrawn labels" * bool(earlier)
                raise ConflictError(
                    f"{self.name} has no {lack}. `siterisk status {self.name}` lists its "
                    "versions, and `siterisk promote` serves one."
                )
            open_predictor(target.bundle)
            reasons = [reason or f"Rolled back from version {champion.number}."]
            for passed in earlier[: earlier.index(target)]:
                reasons.append(
                    f"Version {passed.number} holds withdrawn labels, so it was passed over."
                )
            evidence = {"from": champion.number, "from_inputs": champion.lineage.inputs}
            return self.decide(target.number, Action.ROLLED_BACK, who, reasons, evidence)
