import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.search import Attempt, Plan, Search
from training.search.spaces import Proposal, Range
from training.search.validation import assign_folds

SPACE = {"x": Range(1.0, 0.01, 100)}


def search(folder, trials=12, seconds=60.0, stop_at=None):
    found = Search(folder, seed=3)

    def attempt(ask):
        if len(found.trials) == stop_at:
            raise KeyboardInterrupt
        loss = float(np.log(ask.params["x"] / 5) ** 2)
        return Attempt(loss, None if ask.is_hopeless(loss) else np.array([loss]))

    found.run(Plan([Proposal("only", {"x": 1.0})], lambda _: SPACE, trials, seconds), attempt)
    return [(trial.params["x"], trial.pruned) for trial in found.trials]


def test_a_resumed_search_is_the_unbroken_one(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        search(tmp_path / "broken", stop_at=7)
    assert len(Search(tmp_path / "broken", seed=3).trials) == 7
    whole = search(tmp_path / "whole")
    assert search(tmp_path / "broken") == whole
    assert len(set(whole)) == 12 and whole[0] == (1.0, False)
    assert any(pruned for _, pruned in whole)


def test_the_time_cap_leaves_one_trial(tmp_path):
    assert search(tmp_path, seconds=1e-9) == [(1.0, False)]


@given(st.lists(st.integers(0, 40), min_size=1), st.integers(2, 5))
def test_folds_keep_an_identity_together_and_spread_each_class(identities, folds):
    identities = np.array(identities, np.uint64)
    classes = (identities % 3).astype(int)
    fold = assign_folds(identities, classes, folds, seed=0)
    groups = set(zip(identities.tolist(), classes.tolist(), fold.tolist(), strict=True))
    assert len(groups) == len(set(identities))
    for level in set(classes):
        assert (
            np.ptp(np.bincount([at for _, one, at in groups if one == level], minlength=folds)) <= 1
        )
