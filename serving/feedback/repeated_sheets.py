"""Recognises a sheet's rows when it comes again: the same, corrected or longer."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from siterisk.labels.cases import Inputs
from siterisk.store.labels.log import BY_RECORD, NewLabel
from siterisk.store.served import record_key

Row = dict[str, Any]
Said = tuple[str, str]  # a record's key, and its label


def on_earlier_cases(labels: list[NewLabel], reviewer: str, history: list[Row]) -> list[NewLabel]:
    """Each label that nothing names gets the case that its row had before, if it had one."""
    keys = {at: record_key(one.record) for at, one in enumerate(labels) if one.case is None}
    if not keys:
        return labels
    latest = {row["case"]: row["label"] for row in history if row["reviewer"] == reviewer}
    known: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in _earlier_rows([(keys[at], str(labels[at].label)) for at in keys], reviewer, history):
        known[row["record_key"]][row["case"]] = latest.get(row["case"], row["label"])
    labels = list(labels)
    for only_equal in (True, False):  # among equal records, the unchanged ones pair up first
        for at, key in keys.items():
            one, cases = labels[at], known[key]
            fitting = (
                case for case, label in cases.items() if label == one.label or not only_equal
            )
            if one.case is None and (case := next(fitting, None)):
                del cases[case]
                labels[at] = replace(one, case=case)
    return labels


def not_withdrawn(labels: list[NewLabel], reviewer: str, history: list[Row]) -> list[NewLabel]:
    """A sheet still has the rows that were retracted or erased since it first came."""
    gone = [row for row in history if row["retracted_by"]]
    erased = {row["case"] for row in gone if not row["record"]}
    retracted = {(row["case"], str(row["label"])) for row in gone if row["reviewer"] == reviewer}
    return [
        one
        for one in labels
        if not any(
            case in erased or (case, str(one.label)) in retracted
            for case in (one.case, one.case and BY_RECORD + record_key(one.record))
        )
    ]


def _earlier_rows(sheet: list[Said], reviewer: str, history: list[Row]) -> Iterator[Row]:
    batches = defaultdict(list)
    for row in history:
        batches[row["batch"]].append(row)
    keys = [key for key, _ in sheet]
    inputs, said, has_come_before = Inputs(keys), Counter(sheet), False
    for rows in batches.values():
        own = [(row["record_key"], str(row["label"])) for row in rows]
        earlier = Inputs(key for key, _ in own)
        is_repeated = earlier.are_repeated_in(inputs) or inputs.are_repeated_in(earlier)
        # A few rows, or common ones, count only if they open it, are all of it, or are what it
        # gained the last time that it came.
        opens = len(own) > 1 and [key for key, _ in own] == keys[: len(own)]
        fits = all(said[one] >= count for one, count in Counter(own).items())
        is_part = opens or (fits and (len(own) == len(sheet) or has_come_before))
        if is_repeated or (is_part and rows[0]["reviewer"] == reviewer):
            has_come_before = True
            yield from rows
