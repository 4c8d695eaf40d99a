"""What people can see of a model's labels and do to them, by command or by route."""

from collections import Counter, defaultdict
from typing import Any

from siterisk.errors import ConflictError, SiteriskError
from siterisk.notes.erasing import Eraser
from siterisk.predictor import Predictor, predictor_type
from siterisk.registry import open_registry
from siterisk.store.jobs import Choice
from siterisk.store.labels.log import in_full
from siterisk.store.labels.rulings import ERASE, RELEASE, RETRACT, SET_ASIDE, Cause, Ruling
from siterisk.store.stores import Stores

Row = dict[str, Any]
_SHOWN = ("id", "case", "reviewer", "at", "record", "label", "prediction", "agreement", "version")


def rule(stores: Stores, action: str, choice: Choice) -> int:
    """How many labels it changed. They then want a retraining run."""
    name, labels = choice.model, stores.labels
    if action == ERASE and (not choice.ids or choice.reviewer or choice.version):
        raise SiteriskError("Name the labels to erase by their ids.")
    if not (choice.ids or choice.reviewer or choice.version):
        raise SiteriskError(
            f"Give ids, a reviewer or a version. See `siterisk labels list {name}`."
        )
    if choice.version and (choice.ids or choice.reviewer):
        raise SiteriskError("Give a version alone, without ids or a reviewer.")
    frees = action == RELEASE and stores.rulings.bar(name, choice.reviewer)
    ids, registry = labels.ids(name, choice.ids, choice.reviewer), open_registry(stores.workspace)
    if choice.version:
        ids |= (
            registry.version(name, choice.version).label_ids
            - registry.required_champion(name).label_ids
        )
    reason = choice.reason or (f"{choice.who} set them aside." if action == SET_ASIDE else "")
    ruling = Ruling(name, action, choice.who, reason, choice.reviewer)
    if action == ERASE:
        by_content = predictor_type(registry.required_champion(name).kind).content_is_identity
        eraser = Eraser.of(stores, ruling)
        count = eraser.notes_of(ids) if eraser else 0
        left = {one["id"] for one in labels.with_records(name)} if count else ids
        count += sum(labels.erase(ruling, one, by_content) for one in ids & left)
    elif action == RETRACT:
        count = labels.retract(ruling, ids)
    elif action == SET_ASIDE:
        count = stores.rulings.set_aside(ruling, ids, Cause.PERSON)
    else:
        count = stores.rulings.release(ruling, ids)
    if not (count or frees):
        state = "set aside" if action == RELEASE else f"left to {action.replace('-', ' ')}"
        raise ConflictError(f"No such label is {state}. See `siterisk labels list {name}`.")
    return count


def overview(
    stores: Stores, champion: Predictor, reviewer: str | None, before: int | None, most: int
) -> Row:
    """Each reviewer's record, the cases on which they differ, and the latest labels and rulings."""
    name = champion.bundle.manifest.model
    cases, tallies = defaultdict(list), defaultdict[str, Counter[str]](Counter)
    for one in stores.labels.standing(name):
        cases[one["case"], one["question"]].append(one)
    disputed, aside = [], defaultdict[str, Counter[str]](Counter)
    for labels in cases.values():
        is_disputed = False
        for one in labels:
            own = [
                champion.agrees(in_full(one), in_full(other))
                for other in labels
                if other is not one
            ]
            is_unseen, is_disputed = not one["trained_on_case"], is_disputed or not all(own)
            tallies[one["reviewer"]].update(
                labels=1,
                others=len(own),
                with_others=sum(own),
                unseen=int(is_unseen),
                with_model=int(is_unseen and bool(one["agreement"])),
            )
            aside[one["reviewer"]].update([one["aside_reason"]] if one["aside"] else [])
        if is_disputed and reviewer in (None, *(one["reviewer"] for one in labels)):
            said = [{key: one[key] for key in ("id", "reviewer", "label")} for one in labels]
            disputed.append(
                {"case": labels[-1]["case"], "record": labels[-1]["record"], "labels": said}
            )
    disputed.sort(key=lambda case: -case["labels"][-1]["id"])
    return {
        "reviewers": [
            {
                "reviewer": who,
                "labels": tally["labels"],
                "with_others": {"agreed": tally["with_others"], "of": tally["others"]},
                "with_model": {"agreed": tally["with_model"], "of": tally["unseen"]},
                "set_aside": [{"reason": why, "labels": n} for why, n in aside[who].items()],
            }
            for who, tally in sorted(tallies.items())
            if reviewer in (None, who)
        ],
        "disputed_cases": len(disputed),
        "disagreements": disputed[:most],
        "labels": [
            {key: one[key] for key in _SHOWN} | {"state": state_of(one)}
            for one in reversed(stores.labels.history(name, reviewer, before, most))
        ],
        "rulings": stores.rulings.latest(name),
    }


def state_of(label: Row) -> str:
    if label["retracted_by"]:
        return "retracted" if label["record"] else "erased"
    return "superseded" if not label["standing"] else "set aside" if label["aside"] else "standing"
