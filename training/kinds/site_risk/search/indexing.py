"""Writes the accidents and their FAISS index."""

import json
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from siterisk.kinds.site_risk.search.accidents import (
    ID_HASHES,
    OFFSETS,
    RECORDS,
    TOP_ACCIDENTS,
    id_hash,
)
from siterisk.kinds.site_risk.search.rules import ACCIDENT, Rules
from siterisk.runtime.arrays import Floats
from siterisk.tables.table import Table

MOST_FLAT = 20_000  # up to here an exact search takes about a millisecond
_RECALL = 0.97  # on the sample, so that other notes still get 0.95
_QUERIES = 300


def write_accidents(accidents: Table, rules: Rules, folder: Path) -> None:
    """As one array of JSON text, which serving maps into memory and reads by the row."""
    rows = zip(*(accidents.columns[key] for key in ("id", "type", "text")), strict=True)
    records = []
    for name, kind, text in rows:
        shown = {
            "id": name,
            "type": kind or None,
            "text": text,
            "risk": rules.risk_level(text),
        }
        words = " ".join(["", *dict.fromkeys(rules.words(text)), ""])
        for_ranking = {"mechanism": rules.mechanism(ACCIDENT, text), "words": words}
        records.append(json.dumps(shown | for_ranking).encode())
    np.save(folder / RECORDS, np.frombuffer(b"".join(records), np.uint8))
    np.save(folder / OFFSETS, np.cumsum([0, *map(len, records)]))
    np.save(folder / ID_HASHES, np.array(list(map(id_hash, accidents.columns["id"])), np.uint64))


def build_index(vectors: Floats, queries: Floats) -> tuple[Any, dict[str, Any]]:
    """The index and its description. An IVF one probes as few lists as its recall allows."""
    count, width = vectors.shape
    if count <= MOST_FLAT:
        index: Any = faiss.IndexFlatIP(width)
        index.add(vectors)
        return index, {"type": "flat", "recall": 1.0}
    lists = int(2 * count**0.5)
    index = faiss.index_factory(width, f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid = 1
    index.train(np.ascontiguousarray(vectors[:: count // (40 * lists) + 1]))
    index.add(vectors)
    queries = np.ascontiguousarray(queries[:: len(queries) // _QUERIES + 1])
    exact = faiss.knn(queries, vectors, TOP_ACCIDENTS, faiss.METRIC_INNER_PRODUCT)[0]
    while (found := recall(index, vectors, queries, exact)) < _RECALL and index.nprobe < lists:
        index.nprobe = min(lists, int(index.nprobe * 1.4) + 1)
    return index, {"type": "IVF", "recall": round(found, 4), "lists": lists, "probes": index.nprobe}


def recall(index: Any, vectors: Floats, queries: Floats, exact_similarities: Floats) -> float:
    """The share of its top ten that are as near as the exact tenth. Copies of a text tie."""
    rows = index.search(queries, TOP_ACCIDENTS)[1]
    similarities = np.einsum("qkd,qd->qk", vectors[rows], queries)
    return float(((similarities >= exact_similarities[:, -1:] - 1e-6) & (rows >= 0)).mean())
