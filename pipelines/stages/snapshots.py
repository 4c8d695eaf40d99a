"""A snapshot: the labels that one training takes and, in a retraining run, the parent bundle."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

LABELS = "labels.jsonl"
PARENT = "parent"
_KEPT = ("id", "case", "copy", "batch", "record", "label", "prediction", "reviewer")


def write_labels(snapshot: Path, labels: list[dict[str, Any]]) -> None:
    text = "".join(json.dumps({key: label[key] for key in _KEPT}) + "\n" for label in labels)
    path = snapshot / LABELS
    if not path.exists() or path.read_text("utf-8") != text:
        snapshot.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # it may be a link into DVC's cache
        path.write_text(text, "utf-8")


def read_labels(snapshot: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (snapshot / LABELS).read_bytes().splitlines()]


def labels_hash(snapshot: Path) -> str:
    return sha256((snapshot / LABELS).read_bytes()).hexdigest()
