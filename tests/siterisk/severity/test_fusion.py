from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siterisk.kinds.severity.fusion import (
    MODEL_SETS,
    expert_position,
    fuse,
    memberships,
    model_position,
)
from siterisk.kinds.severity.register import priority
from siterisk.kinds.severity.terms import TERMS

SIZES = st.integers(2, 6)
POSITIONS = st.floats(0, 8)
RISES = st.floats(0, 4)


@given(SIZES, POSITIONS, POSITIONS, RISES, RISES)
def test_raising_either_input_never_lowers_the_result(size, model, expert, more, further):
    before, after = fuse(size, model, expert), fuse(size, model + more, expert + further)
    assert after.score >= before.score and after.level >= before.level


@pytest.mark.parametrize("size", TERMS)
def test_an_expert_cannot_talk_a_high_prediction_down_to_low(size):
    for level in range(TERMS[size].index("high"), size):
        fused = fuse(size, MODEL_SETS[size][level][1], expert_position(size, "very low"))
        assert TERMS[size][fused.level] not in ("very low", "low")


@pytest.mark.parametrize("size", TERMS)
def test_an_expert_raises_a_low_prediction_and_agreement_changes_nothing(size):
    assert fuse(size, MODEL_SETS[size][0][1], expert_position(size, "extreme")).level > 0
    for level, term in enumerate(TERMS[size]):
        position = MODEL_SETS[size][level][1]
        assert fuse(size, position, None).level == level
        if term != "very low":
            assert fuse(size, position, expert_position(size, term)).level == level


def test_memberships_follow_the_published_triangles():
    assert memberships(3.5, MODEL_SETS[3]) == pytest.approx([1 / 3, 2 / 3, 0])
    assert model_position(0, [0.5, 0.1, 0.4]) == pytest.approx(0.5 * 2 + 0.1 * 4 + 0.4 * 6)


@given(st.integers(2, 5), st.floats(0, 1))
def test_urgency_never_falls_along_the_matrix(size, tolerance):
    steps = range(1, size + 1)
    for fixed, (lower, higher) in product(steps, pairwise(steps)):
        assert priority(higher, fixed, size, tolerance) <= priority(lower, fixed, size, tolerance)
        assert priority(fixed, higher, size, tolerance) <= priority(fixed, lower, size, tolerance)
    assert priority(1, size, size, tolerance) < 3
