"""What follows DVC's stages: registering the bundle once, and putting it before the gate."""

from importlib import import_module

from pipelines.promotion import GATE, Promotions
from siterisk.registry.versions import Lineage
from siterisk.store.decisions import Action, Decision
from siterisk.workspace import Workspace


def standing_verdict(promotions: Promotions, lineage: Lineage) -> Decision | None:
    """The gate's verdict on this very bundle, unless it was held back under another policy."""
    policy = promotions.stores.policies.get(promotions.name)
    with promotions.locked():
        log = promotions.log
    for decision in reversed(log):
        if decision.evidence.get("fingerprint") == lineage.fingerprint:
            served = any(
                one.version == decision.version and one.action.makes_champion for one in log
            )
            same_rules = decision.evidence["policy"] == policy.gate_rules
            return decision if served or same_rules else None
    return None


def get_ready(promotions: Promotions) -> None:
    """Loads MLflow and opens its store, which takes seconds that training can hide."""
    promotions.registry.experiment(promotions.name)
    import_module("pipelines.tracking")


def release(promotions: Promotions, source: Workspace, lineage: Lineage) -> Decision:
    """`source` is where DVC ran: the workspace itself, or a retraining run's scratch one."""
    name, registry = promotions.name, promotions.registry

    from pipelines.gate import judge
    from pipelines.tracking import log_version
    from training.contract import Training
    from training.preparation import Prepared

    training = Training.model_validate_json((source.report(name) / "training.json").read_bytes())
    known = [
        one for one in registry.versions(name) if one.lineage.fingerprint == lineage.fingerprint
    ]
    version = known[0] if known else log_version(registry, source, name, lineage)
    prepared, policy = Prepared.load(source.prepared(name)), promotions.stores.policies.get(name)
    with promotions.locked():
        rivals = promotions.rivals()
        verdict = judge(version, prepared, training, rivals, policy)
        if lineage.parent_version and [one.number for one in rivals[:1]] != [
            lineage.parent_version
        ]:
            verdict.failures.append(
                f"It was retrained from version {lineage.parent_version}, which is no longer the "
                f"champion. Run `siterisk retrain {name}`."
            )
        for decision in promotions.log:
            if decision.evidence.get("from_inputs") == lineage.inputs:
                verdict.failures.append(
                    f"{decision.who} rolled back version {decision.evidence['from']}, which had "
                    "the same data, settings and labels."
                )
        if verdict.action is Action.REJECTED and lineage.label_count:
            verdict.findings.append(
                f"If labels are at fault, withdraw them with `siterisk labels retract {name}`."
            )
        evidence = verdict.evidence | {
            "fingerprint": lineage.fingerprint,
            "retraining_run": lineage.retraining_run,
            "policy": policy.gate_rules,
        }
        reasons = list(dict.fromkeys(verdict.reasons))
        return promotions.decide(version.number, verdict.action, GATE, reasons, evidence)
