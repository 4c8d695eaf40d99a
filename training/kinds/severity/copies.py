"""Tells rows that were exported twice from different accidents with the same factors."""

import numpy as np

from siterisk.runtime.arrays import Indices
from siterisk.tables.identity import Identities

_FEWEST_PAIRS = 50


def fold_identities(identities: Identities, truth: Indices) -> Identities:
    """What cross-validation must keep together, in a table without ids.

    Copies always agree on the level, and must share a fold. Different accidents agree little
    more than by chance, and holding them out together would hide what they teach of each other.
    """
    _, group, sizes = np.unique(identities, return_inverse=True, return_counts=True)
    order = np.argsort(group, kind="stable")
    first, second = order[:-1], order[1:]
    # A full block is mostly a common combination, which says little about copies.
    paired = (group[first] == group[second]) & (sizes[group[first]] < 4)
    if paired.sum() < _FEWEST_PAIRS:
        return identities
    agreement = (truth[first] == truth[second])[paired].mean()
    by_chance = ((np.bincount(truth) / len(truth)) ** 2).sum()
    if agreement - by_chance > 0.4 * (1 - by_chance):
        return identities
    return np.arange(len(truth), dtype=np.uint64)
