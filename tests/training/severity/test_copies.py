import numpy as np
import pytest

from training.kinds.severity.copies import fold_identities

RANDOM = np.random.default_rng(0)
IDENTITIES = RANDOM.integers(2_000, size=1_000).astype(np.uint64)
TRUTH = RANDOM.integers(2, size=1_000)


def test_different_accidents_with_the_same_factors_may_part():
    assert len(set(fold_identities(IDENTITIES, TRUTH))) == 1_000 > len(set(IDENTITIES))


@pytest.mark.parametrize("copied", [600, 1_000])
def test_rows_exported_twice_stay_together(copied):
    identities = np.append(IDENTITIES, IDENTITIES[:copied])
    assert np.array_equal(fold_identities(identities, np.append(TRUTH, TRUTH[:copied])), identities)
