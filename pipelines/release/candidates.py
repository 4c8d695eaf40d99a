"""What follows DVC's stages: registering the bundle once, and putting it before the gate."""

from typing import TYPE_CHECKING

from pipelines.release.promotion import GATE, Promotions
from pipelines.release.runs import TrainingRun
from pipelines.stages.screening import likeliest_at_fault
from siterisk.labels.withdrawals import withdrawn_in
from siterisk.registry.versions import Lineage, Version
from siterisk.store.decisions import Action, Decision
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from pipelines.release.gate import GateResult


def standing_decision(promotions: Promotions, lineage: Lineage) -> Decision | None:
    """The gate's decision on this very bundle, unless something that bears on it has changed."""
    stores, name = promotions.stores, promotions.name
    with promotions.locked():
        log, champion = promotions.log, promotions.registry.champion(name)
    made = [one for one in log if one.evidence.get("fingerprint") == lineage.fingerprint]
    if not made:
        return None
    decision, own = made[-1], [one for one in log if one.version == made[-1].version]
    if champion and champion.number == decision.version:
        return decision
    if champion and promotions.rivals()[:1] != [champion]:
        return None  # the champion has to go
    if any(one.action.makes_champion or one.action is Action.DECLINED for one in own):
        # A run comes back to it only because the labels did.
        return None if lineage.retraining_run else decision
    if (
        decision.action is Action.AWAITING_APPROVAL
        and stores.decisions.candidate(name) != decision.version
    ):
        return None
    return decision if decision.evidence["policy"] == stores.policies.get(name).gate_rules else None


def release(
    promotions: Promotions, run: TrainingRun, source: Workspace, lineage: Lineage
) -> Decision:
    """`source` is where DVC ran: the workspace itself, or a retraining run's scratch one."""
    from pipelines.release.tracking import log_version

    name, registry = promotions.name, promotions.registry
    known = [
        one for one in registry.versions(name) if one.lineage.fingerprint == lineage.fingerprint
    ]
    version = known[0] if known else log_version(run, source, lineage)
    return decide_on(promotions, version, source, lineage)


def decide_on(
    promotions: Promotions, version: Version, source: Workspace, lineage: Lineage
) -> Decision:
    """`lineage` is this training's, which may have made an earlier version again."""
    from pipelines.release.gate import judge
    from training.contract import Training
    from training.data.preparation import Prepared

    name, stores = promotions.name, promotions.stores
    training = Training.model_validate_json((source.report(name) / "training.json").read_bytes())
    prepared, policy = Prepared.load(source.prepared(name)), stores.policies.get(name)
    with promotions.locked():
        champion, rivals = promotions.registry.champion(name), promotions.rivals()
        result = judge(version, prepared, training, champion, rivals, policy)
        overtaken = _overtaken(promotions, version, lineage, champion)
        if champion and not overtaken:
            _heed_people(promotions, result, lineage, champion)
            if champion not in rivals:
                result.findings.append(
                    f"Not compared with version {champion.number}, which holds labels that were "
                    "withdrawn or set aside."
                )
            elif result.failures and lineage.setup == champion.lineage.setup:
                _blame(promotions, result, version, champion)
        result.failures[:0] = overtaken
        run = {"retraining_run": lineage.retraining_run}
        evidence = (
            result.evidence
            | run
            | {"fingerprint": lineage.fingerprint, "policy": policy.gate_rules}
        )
        decision = promotions.decide(version.number, result.action, GATE, result.reasons, evidence)
        is_stuck = (
            result.failures
            and not overtaken
            and champion
            and lineage.setup == champion.lineage.setup
            and withdrawn_in(stores, champion)
        )
        if is_stuck and rivals and not policy.approval:
            reason = (
                f"The champion held withdrawn labels, and version {version.number} without them "
                "was rejected. This is the last champion that holds none."
            )
            return promotions.decide(rivals[0].number, Action.PROMOTED, GATE, [reason], run)
        return decision


def _overtaken(
    promotions: Promotions, version: Version, lineage: Lineage, champion: Version | None
) -> list[str]:
    """What people did while it trained."""
    remedy = f"Run `siterisk retrain {promotions.name}`, unless a run is queued."
    if (parent := lineage.parent_version) and (champion and champion.number) != parent:
        return [
            f"It was retrained from version {parent}, which is no longer the champion. {remedy}"
        ]
    if version.label_ids & promotions.unwanted_labels():
        return [f"Some of its labels were withdrawn or set aside while it trained. {remedy}"]
    return []


def _heed_people(
    promotions: Promotions, result: "GateResult", lineage: Lineage, champion: Version
) -> None:
    """Labels that a person turned down are set aside. Data and settings need their word again."""
    if lineage.setup == champion.lineage.setup:
        return
    for decision in promotions.log:
        if decision.evidence.get("from_inputs", "").startswith(f"{lineage.setup}:"):
            number = (
                decision.evidence["from"] if decision.action.makes_champion else decision.version
            )
            result.doubts.append(
                f"{decision.who} {decision.action} version {number}, which had the same data "
                "and settings."
            )


def _blame(
    promotions: Promotions, result: "GateResult", version: Version, champion: Version
) -> None:
    """Names the reviewer whose new labels are set aside, so that the others' can be tried again."""
    added = version.label_ids - champion.label_ids
    standing = promotions.stores.labels.standing(promotions.name)
    if not (new := [one for one in standing if one["id"] in added]):
        return
    reviewer, is_discredited = likeliest_at_fault(new)
    count = sum(one["reviewer"] == reviewer and not one["released"] for one in new)
    if count and (is_discredited or result.is_unmistakably_worse):
        result.evidence |= {"from": champion.number, "blamed": reviewer}
        result.findings.append(
            f"The {count:,} new labels of {reviewer} fit their cases least, so they are set aside."
        )
