"""The gate: whether a new version may become champion."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from siterisk.arrays import Floats
from siterisk.errors import SiteriskError, UnavailableError
from siterisk.identity import row_identities
from siterisk.predictor import Predictor, open_predictor
from siterisk.registry.versions import Version
from siterisk.settings import Policy
from siterisk.store.decisions import Action
from training.contract import Training
from training.preparation import Prepared
from training.scores import CLEAR_LEAD, lead

FEWEST_ROWS = 20
# In standard errors, one-sided: 99.5% for the search's more hopeful figure.
_VALIDATION_LEAD = 2.58
# Labels are few and their answers come from part of the rows, so only a clear loss counts.
_CLEARLY_WORSE = 2.0


@dataclass
class Verdict:
    failures: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # what only a person can settle
    findings: list[str] = field(default_factory=list)
    evidence: dict[str, Any] = field(default_factory=dict)

    @property
    def action(self) -> Action:
        if self.failures:
            return Action.REJECTED
        return Action.AWAITING_APPROVAL if self.doubts else Action.PROMOTED

    @property
    def reasons(self) -> list[str]:
        return self.failures + self.doubts + self.findings

    def check(self, passed: bool, finding: str) -> None:
        (self.findings if passed else self.failures).append(finding)


def judge(
    candidate: Version,
    prepared: Prepared,
    training: Training,
    rivals: list[Version],
    policy: Policy,
) -> Verdict:
    """`rivals` are the champion, then the best earlier ones. This process has trained nothing."""
    try:
        predictor = open_predictor(candidate.bundle)
    except UnavailableError:
        raise  # no fault of the candidate
    except SiteriskError as error:
        return Verdict(failures=[f"It does not reload: {error}"])
    gate = _Gate(candidate, predictor, prepared, training, policy)
    gate.verdict.failures += predictor.misbehaviour()
    gate.against_baseline()
    for place, rival in enumerate(rivals):
        gate.against(rival, is_champion=place == 0)
    if policy.approval:
        gate.verdict.doubts.append("The policy asks for a person's approval.")
    # The versions that the next candidate must also match, so that small losses cannot add up.
    gate.verdict.evidence["best_versions"] = sorted({number for _, number in gate.best.values()})
    return gate.verdict


class _Gate:
    def __init__(
        self,
        candidate: Version,
        predictor: Predictor,
        prepared: Prepared,
        training: Training,
        policy: Policy,
    ) -> None:
        self.predictor, self.prepared = predictor, prepared
        self.training, self.policy = training, policy
        self.holdout = prepared.yardstick
        self.losses = predictor.losses(self.holdout.table, self.holdout.labels)
        self.verdict = Verdict(evidence={"comparisons": []})
        self.best = dict.fromkeys(["data rows", "gravest rows"], (1.0, candidate.number))

    def against_baseline(self) -> None:
        if not len(self.holdout):
            ahead = self.training.lead_over_baseline
            self.verdict.findings.append(
                f"Beats the trivial answer by {ahead:.1f} standard errors in cross-validation."
                if self.predictor.bundle.manifest.validated
                else "It is unvalidated: no real labels show that it beats the trivial answer."
            )
            return
        trivial = self.predictor.baseline_losses(self.holdout.labels)
        ahead = lead(trivial - self.losses)
        beats = ahead >= CLEAR_LEAD or (
            ahead > 0 and self.training.lead_over_baseline >= _VALIDATION_LEAD
        )
        claim = "Beats" if beats else "Does not clearly beat"
        figures = self._record("baseline", "data rows", self.losses, trivial)
        self.verdict.check(beats, f"{claim} the trivial answer: {figures}.")

    def against(self, rival: Version, is_champion: bool) -> None:
        title = f"{'the' if is_champion else 'an earlier'} champion (version {rival.number})"
        try:
            other = open_predictor(rival.bundle)
        except UnavailableError:
            raise
        except SiteriskError as error:
            self.verdict.findings.append(f"Not compared with {title}, which is broken: {error}")
            return
        if other.bundle.manifest.validated and not self.predictor.bundle.manifest.validated:
            self.verdict.failures.append(f"An unvalidated version never displaces {title}.")
        try:
            if len(self.holdout):
                self._on_data_rows(rival.number, other, title)
            if is_champion:
                self._on_labels(rival, other, title)
        except SiteriskError as error:
            notes = self.verdict.doubts if is_champion else self.verdict.findings
            notes.append(f"Cannot be compared with {title}: {error}")

    def _on_data_rows(self, number: int, other: Predictor, title: str) -> None:
        prepared, identities = self.prepared, self.holdout.identities
        if not _same_identity(self.predictor, other):
            # It knows its training rows by its own columns.
            identities = row_identities(other.schema, prepared.rows.table)[prepared.yardstick_rows]
        unseen = ~np.isin(identities, other.bundle.trained_identities())
        if unseen.sum() < min(FEWEST_ROWS, len(unseen)):
            raise SiteriskError(f"only {unseen.sum()} rows are new to both.")
        rows = self.holdout.where(unseen)
        ours, theirs = self.losses[unseen], other.losses(rows.table, rows.labels)
        groups = {"data rows": (np.ones(len(rows), bool), self.policy.tolerance)}
        gravest = self.predictor.is_gravest(rows.labels)
        if gravest is None:
            self.verdict.findings.append("The gravest class is not known, so it was not judged.")
        elif gravest.sum() < FEWEST_ROWS:
            self.verdict.findings.append(f"Too few gravest rows ({gravest.sum()}) to judge them.")
        else:
            groups["gravest rows"] = (gravest, self.policy.gravest_tolerance)
        for group, (chosen, tolerance) in groups.items():
            ratio = float(theirs[chosen].mean() / (ours[chosen].mean() + 1e-12))
            self.best[group] = min(self.best[group], (ratio, number))
            holds = ratio * (1 + tolerance) >= 1 - 1e-9
            claim = "No worse than" if holds else "Worse than"
            figures = self._record(number, group, ours[chosen], theirs[chosen])
            self.verdict.check(holds, f"{claim} {title}: {figures}; tolerance {tolerance:.1%}.")

    def _on_labels(self, champion: Version, other: Predictor, title: str) -> None:
        prepared, rows = self.prepared, self.prepared.rows
        new = rows.from_expert & ~np.isin(
            prepared.label_identities, other.bundle.trained_identities()
        )
        if not new.any():
            return
        if champion.lineage.label_count and not _same_identity(self.predictor, other):
            self.verdict.findings.append("The columns changed, so the labels were not compared.")
            return
        losses = np.zeros(len(rows))
        losses[rows.from_expert & ~prepared.holdout] = self.training.expert_losses
        if (held := new & prepared.holdout).any():
            corrected = rows.where(held)
            losses[held] = self.predictor.losses(corrected.table, corrected.labels)
        labelled = rows.where(new)
        ours, theirs = losses[new], other.losses(labelled.table, labelled.labels)
        excess = ours - (1 + self.policy.tolerance) * theirs
        holds = len(excess) < 5 or lead(excess) < _CLEARLY_WORSE
        claim = "Not clearly worse than" if holds else "Worse than"
        figures = self._record(champion.number, "new labels", ours, theirs)
        self.verdict.check(holds, f"{claim} {title}: {figures}.")

    def _record(self, against: int | str, on: str, ours: Floats, theirs: Floats) -> str:
        loss, other = round(float(ours.mean()), 6), round(float(theirs.mean()), 6)
        error = round(float((ours - theirs).std() / len(ours) ** 0.5), 6)
        entry = {"against": against, "on": on, "rows": len(ours), "loss": loss}
        self.verdict.evidence["comparisons"].append(
            entry | {"other_loss": other, "standard_error": error}
        )
        return f"loss {loss:.4f} against {other:.4f} on {len(ours):,} {on}"


def _same_identity(one: Predictor, other: Predictor) -> bool:
    def basis(predictor: Predictor) -> object:
        return predictor.schema.id, {(field.name, field.type) for field in predictor.schema.fields}

    return basis(one) == basis(other)
