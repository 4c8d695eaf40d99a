"""The gate: whether a new version may become champion."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from siterisk.errors import SiteriskError, UnavailableError
from siterisk.predictor import Predictor, open_predictor
from siterisk.registry.versions import Version
from siterisk.runtime.arrays import Floats, Mask
from siterisk.settings import Policy
from siterisk.store.decisions import Action
from siterisk.tables.identity import digest, row_identities
from training.contract import Rows, Training
from training.data.preparation import Prepared
from training.reporting.scores import lead

FEWEST_ROWS, FEWEST_LABELS = 20, 5
# How sure the gate must be that a version is worse: in standard errors, and in total excess loss,
# counted in trivial answers. Standard errors alone mislead on few rows, or without the rare class.
# Labels are screened and mostly help, so they get more benefit of the doubt than other changes.
_SURE_WITH_LABELS, _SURE_OTHERWISE, _UNMISTAKABLE = (2.0, 5.0), (1.28, 2.0), (3.0, 10.0)


@dataclass
class GateResult:
    failures: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # what only a person can settle
    findings: list[str] = field(default_factory=list)
    evidence: dict[str, Any] = field(default_factory=dict)
    is_unmistakably_worse: bool = False

    @property
    def action(self) -> Action:
        if self.failures:
            return Action.REJECTED
        return Action.AWAITING_APPROVAL if self.doubts else Action.PROMOTED

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(self.failures + self.doubts + self.findings))

    def check(self, passed: bool, finding: str) -> None:
        (self.findings if passed else self.failures).append(finding)


def judge(
    candidate: Version,
    prepared: Prepared,
    training: Training,
    champion: Version | None,
    rivals: list[Version],
    policy: Policy,
) -> GateResult:
    """The champion is among `rivals` unless it has to go. This process has trained nothing."""
    try:
        predictor = open_predictor(candidate.bundle)
    except UnavailableError:
        raise  # no fault of the candidate
    except SiteriskError as error:
        return GateResult(failures=[f"It does not reload: {error}"])
    gate = _Gate(candidate, predictor, prepared, training, policy)
    gate.result.failures += predictor.misbehaviour()
    gate.against_baseline(is_first=champion is None)
    for rival in rivals:
        gate.against(rival, is_champion=rival == champion)
    if policy.approval:
        gate.result.doubts.append("The policy asks for a person's approval.")
    # The next candidate must also match the best so far, so that small losses cannot add up.
    gate.result.evidence["best_versions"] = [gate.best[1]]
    return gate.result


class _Gate:
    def __init__(
        self,
        candidate: Version,
        predictor: Predictor,
        prepared: Prepared,
        training: Training,
        policy: Policy,
    ) -> None:
        self.candidate, self.predictor, self.prepared = candidate, predictor, prepared
        self.training, self.policy = training, policy
        self.places, self.rows, self.is_filed, self.is_current = prepared.evidence()
        self.losses, self.gravest = self._losses(predictor, self.rows)
        self.is_validated = predictor.bundle.manifest.validated
        self.result = GateResult(evidence={"comparisons": []})
        self.best = (1.0, candidate.number)

    @cached_property
    def trivial_loss(self) -> float:
        labels = (self.rows or self.prepared.rows).labels
        return float(self.predictor.baseline_losses(labels).mean()) + 1e-12

    @staticmethod
    def _losses(predictor: Predictor, rows: Rows) -> tuple[Floats, Floats | None]:
        if not len(rows):
            return np.zeros(0), None
        asked = (rows.table, rows.labels)
        return predictor.losses(*asked), predictor.gravest_losses(*asked)

    def against_baseline(self, is_first: bool) -> None:
        ahead = f"{self.training.lead_over_baseline:.1f} standard errors in cross-validation"
        if not len(self.rows):
            self.result.findings.append(
                f"Beats the trivial answer by {ahead}."
                if self.is_validated
                else "It is unvalidated: no real labels show that it beats the trivial answer."
            )
            return
        ours = self.losses[self.is_filed]
        trivial = self.predictor.baseline_losses(self.rows.where(self.is_filed).labels)
        figures = self._record("baseline", "data rows", ours, trivial)
        claim = "Beats" if self.is_validated else "Does not clearly beat"
        # Beside a champion it is enough that it never displaces a validated one.
        self.result.check(
            self.is_validated or not is_first,
            f"{claim} the trivial answer: {figures}, and a lead of {ahead}.",
        )

    def against(self, rival: Version, is_champion: bool) -> None:
        title = f"{'the' if is_champion else 'an earlier'} champion (version {rival.number})"
        try:
            other = open_predictor(rival.bundle)
        except UnavailableError:
            raise
        except SiteriskError as error:
            self.result.findings.append(f"Not compared with {title}, which is broken: {error}")
            return
        if faults := other.misbehaviour():
            self.result.findings.append(f"Not compared with {title}, which misbehaves. {faults[0]}")
            return
        if other.bundle.manifest.validated and not self.is_validated:
            self.result.failures.append(f"An unvalidated version never displaces {title}.")
        try:
            if len(self.rows):
                self._on_holdout(rival, other, title)
            elif is_champion:
                self._on_new_labels(rival, other, title)
        except SiteriskError as error:
            notes = self.result.doubts if is_champion else self.result.findings
            notes.append(f"Cannot be compared with {title}: {error}")

    def _unseen_by(self, other: Predictor) -> Mask:
        identities, trained = self.rows.identities, other.bundle.trained_identities
        if not _same_identity(self.predictor, other):
            # It knows its training rows by its own columns.
            identities = row_identities(other.schema, self.prepared.rows.table)[self.places]
        seen = np.isin(identities, trained)
        if other.bundle.manifest.tuned_on is None:
            # Such a bundle trained on every label, and recorded each under these two names.
            added = np.array([digest(f"added {one}") for one in identities.tolist()], np.uint64)
            is_met = np.isin(self.prepared.label_identities[self.places], trained)
            seen |= np.isin(added, trained) | is_met
        return ~seen

    def _on_holdout(self, rival: Version, other: Predictor, title: str) -> None:
        unseen = self._unseen_by(other)
        if (count := (unseen & self.is_current).sum()) < min(FEWEST_ROWS, self.is_current.sum()):
            raise SiteriskError(f"only {count} rows are new to both.")
        theirs, gravest = self._losses(other, self.rows.where(unseen))
        ours, filed, current = self.losses[unseen], self.is_filed[unseen], self.is_current[unseen]
        ratio = theirs[current].mean() / (ours[current].mean() + 1e-12)
        self.best = min(self.best, (ratio, rival.number))
        groups = {} if np.array_equal(filed, current) else {"data rows and labels": current}
        # The file's rows also count alone, so that no flood of labels can outvote them.
        if filed.sum() >= FEWEST_ROWS or not groups:
            groups = {"data rows": filed} | groups
        for on, rows in groups.items():
            self._compare(rival, title, on, ours[rows], theirs[rows], self.policy.tolerance)
            if self.gravest is not None and gravest is not None:
                losses = (self.gravest[unseen][rows], gravest[rows])
                on = f"{on}, for the gravest class against the rest"
                self._compare(rival, title, on, *losses, self.policy.gravest_tolerance)

    def _on_new_labels(self, champion: Version, other: Predictor, title: str) -> None:
        """With no holdout, the only answers that owe nothing to a label are those out of fold."""
        rows, marks = self.prepared.rows, self.prepared.label_identities
        new = rows.from_expert & ~np.isin(marks, other.bundle.trained_identities)
        if new.sum() >= FEWEST_LABELS and _same_identity(self.predictor, other):
            ours, labelled = np.array(self.training.expert_losses), rows.where(new)
            theirs, tolerance = other.losses(labelled.table, labelled.labels), self.policy.tolerance
            self._compare(
                champion, title, "new labels", ours[new[rows.from_expert]], theirs, tolerance
            )

    def _compare(
        self, rival: Version, title: str, on: str, ours: Floats, theirs: Floats, tolerance: float
    ) -> None:
        """It fails only by a loss that both matters and is more than chance."""
        is_within = ours.mean() <= (1 + tolerance) * theirs.mean() + 1e-9
        sureness = np.array([lead(ours - theirs), (ours - theirs).sum() / self.trivial_loss])
        only_labels = rival.lineage.setup == self.candidate.lineage.setup
        holds = is_within or any(sureness < (_SURE_WITH_LABELS if only_labels else _SURE_OTHERWISE))
        claim = (
            "No worse than" if is_within else "Not clearly worse than" if holds else "Worse than"
        )
        self.result.check(
            holds, f"{claim} {title}: {self._record(rival.number, on, ours, theirs)}."
        )
        self.result.is_unmistakably_worse |= not holds and all(sureness >= _UNMISTAKABLE)

    def _record(self, against: int | str, on: str, ours: Floats, theirs: Floats) -> str:
        loss, other = round(float(ours.mean()), 6), round(float(theirs.mean()), 6)
        error = round(float((ours - theirs).std() / len(ours) ** 0.5), 6)
        entry = {"against": against, "on": on, "rows": len(ours), "loss": loss}
        self.result.evidence["comparisons"].append(
            entry | {"other_loss": other, "standard_error": error}
        )
        return f"loss {loss:.4f} against {other:.4f} on {len(ours):,} {on}"


def _same_identity(one: Predictor, other: Predictor) -> bool:
    def basis(predictor: Predictor) -> object:
        return predictor.schema.id, {(field.name, field.type) for field in predictor.schema.fields}

    return basis(one) == basis(other)
