"""Which record is which. The holdout and the label store both rest on this."""

from collections import Counter
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from siterisk.schema import RecordSchema
from siterisk.tables.cells import category_key, fold, to_text
from siterisk.tables.table import Table

Identities = NDArray[np.uint64]

# Rows with equal inputs share a side in fours. A row exported twice cannot leak across,
# yet a combination that hundreds of accidents share is not withheld from training whole.
COPIES_KEPT_TOGETHER = 4


def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def record_keys(schema: RecordSchema, table: Table) -> list[int]:
    """A hash of each record's id or, where it has none, of its inputs. Never of its target."""
    values = schema.parse(table)
    columns = []
    for name in sorted(values, key=fold):
        texts = {value: to_text(value) for value in set(values[name])}
        columns.append([texts[value] for value in values[name]])
    return [
        digest(f"id\x1e{record_id}" if record_id else "\x1f".join(inputs))
        for record_id, *inputs in zip(schema.ids(table), *columns, strict=True)
    ]


def copy_identity(key: int, copy: int) -> int:
    """Of the row without an id that has so many with its inputs before it."""
    block = copy // COPIES_KEPT_TOGETHER
    return digest(f"{key}/{block}") if block else key


def row_identities(schema: RecordSchema, table: Table) -> Identities:
    copies: Counter[int] = Counter()
    identities = []
    for key, record_id in zip(record_keys(schema, table), schema.ids(table), strict=True):
        identities.append(key if record_id else copy_identity(key, copies[key]))
        copies[key] += 1
    return np.array(identities, dtype=np.uint64)


def side_keys(schema: RecordSchema, table: Table, identities: Identities) -> Identities:
    """Rows that share one share a side of every split. A repeated text does, whatever its id."""
    if schema.text is None:
        return identities
    return np.array([digest(category_key(cell)) for cell in table.column(schema.text)], np.uint64)


def in_holdout(identities: Identities, share: float) -> NDArray[np.bool_]:
    return identities / 2.0**64 < share
