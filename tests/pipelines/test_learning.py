"""The life of labels over many runs, with the real stores, training and gate in this process."""

from dataclasses import replace

import pytest

from benchmarks import learning
from siterisk.errors import ConflictError
from siterisk.labels.withdrawals import withdrawn_in
from siterisk.store.decisions import Action
from siterisk.store.labels.rulings import Cause, Ruling
from tests.support import QUICK, accidents, real_file, started
from training.kinds.severity.sample import LEVELS

pytestmark = pytest.mark.xdist_group("learning")
NEW = accidents(1_500, seed=3)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return started(tmp_path_factory.mktemp("first"), accidents(600), id="case")


@pytest.fixture
def loop(first, tmp_path):
    return first.fork(tmp_path)


def teach(loop, rows, reviewer="a", label=None):
    loop.label(rows, [label or row["severity"] for row in rows], reviewer)
    return [one.action for one in loop.settle()]


def set_aside(loop):
    found = loop.stores.label_counts.by("injury", "reviewer", "aside_reason")
    return {one["reviewer"]: one["labels"] for one in found if one["aside_reason"]}


def retract(loop, reviewer):
    ids = loop.stores.labels.ids("injury", reviewer=reviewer)
    loop.stores.labels.retract(Ruling("injury", "retract", "admin"), ids)


def test_labels_on_equal_factors_are_each_an_accident(loop):
    mild = NEW[0] | {"case": "", "activity": "housekeeping", "protection": "full"}
    before = loop.model().predict(mild)["probabilities"]["fatal"]
    loop.label([mild] * 20, ["fatal"] * 19 + ["first aid"], prediction_id=list(map(str, range(20))))
    loop.run()
    assert loop.prepared.rows.from_expert.sum() == 20
    assert loop.model(2).predict(mild)["probabilities"]["fatal"] > 5 * before


def test_one_answer_in_a_row_is_never_learned_and_blocks_nothing(loop):
    for start in (0, 20, 40):
        assert teach(loop, NEW[start : start + 20], label="fatal") == []
    assert teach(loop, NEW[100:300]) == [Action.PROMOTED]
    assert set_aside(loop) == {"a": 60}


def test_a_few_surprising_labels_are_taken_on_trust(loop):
    teach(loop, [row for row in NEW if row["severity"] == "first aid"][:5], label="fatal")
    assert set_aside(loop) == {}


def test_a_good_record_hides_no_bad_day_and_a_sorted_sheet_is_no_bad_day(loop):
    teach(loop, sorted(NEW[:400], key=lambda row: row["severity"]))
    assert set_aside(loop) == {}
    teach(loop, NEW[400:440], label="first aid")
    assert set_aside(loop) == {"a": 40}


def test_one_answer_for_one_rare_sort_of_case_is_a_lesson(loop):
    night_digs = [row for row in NEW if row["activity"] == "excavation"][:20]
    teach(loop, night_digs, label="fatal")
    assert set_aside(loop) == {} and loop.registry.all[-1].lineage.label_count == 20


def test_what_screening_cannot_see_the_gate_sets_aside_and_the_others_go_on(loop):
    def graver(row):
        return row | {"severity": LEVELS[min(3, LEVELS.index(row["severity"]) + 2)], "shift": "new"}

    unseen = [
        graver(row) | {"case": old["case"]} for row, old in zip(NEW, accidents(600), strict=False)
    ]
    loop.label(NEW[600:800], [row["severity"] for row in NEW[600:800]], "careful")
    assert teach(loop, unseen, "biased") == [Action.REJECTED, Action.PROMOTED]
    assert set_aside(loop) == {"biased": 600} and loop.champion.lineage.label_count == 200


def test_a_persons_ruling_outlasts_screening(loop):
    stores = loop.stores
    teach(loop, NEW[:30], label="first aid")
    stores.rulings.release(Ruling("injury", "release", "admin", reviewer="a"), range(1, 31))
    loop.settle()
    assert set_aside(loop) == {} and loop.registry.all[-1].lineage.label_count == 30
    ruling = Ruling("injury", "set-aside", "admin", "Untrained.", "a")
    stores.rulings.set_aside(ruling, range(1, 31), Cause.PERSON)
    teach(loop, NEW[30:100])
    assert set_aside(loop) == {"a": 100} and loop.champion.lineage.label_count == 0


def test_withdrawn_labels_leave_even_where_they_helped_and_never_come_back(loop):
    teach(loop, NEW[:50], "a")
    teach(loop, NEW[50:1_400], "b")
    assert loop.model().predictor.bundle.manifest.tuned_on > 1_500
    retract(loop, "b")
    assert withdrawn_in(loop.stores, loop.champion) == 1_350
    assert [one.action for one in loop.settle()] == [Action.PROMOTED]
    assert loop.champion.lineage.label_count == 50
    with pytest.raises(ConflictError, match="1,350 withdrawn"):
        loop.promotions.promote(3, "admin", None, force=True)
    assert loop.promotions.rollback("admin", None).version == 2


def test_if_the_version_without_them_is_rejected_a_clean_champion_returns(loop):
    teach(loop, NEW[:50], "a")
    loop.label(accidents(600), ["fatal"] * 600, "b")
    loop.stores.rulings.screen("injury", dict.fromkeys(range(51, 651), "Odd."))
    loop.stores.rulings.release(Ruling("injury", "release", "admin"), range(51, 651))
    retract(loop, "a")
    loop.settle()
    assert [(one.version, one.action) for one in loop.promotions.log[2:]] == [
        (3, Action.REJECTED),
        (1, Action.PROMOTED),
    ]


def test_a_waiting_version_is_superseded_or_declined(loop):
    promotions = loop.promotions
    loop.stores.policies.set("injury", loop.settings.policy.model_copy(update={"approval": True}))
    assert teach(loop, NEW[:30]) == teach(loop, NEW[30:60]) == [Action.AWAITING_APPROVAL]
    with pytest.raises(ConflictError, match="Version 2 is superseded"):
        promotions.promote(2, "admin", None, force=False)
    with pytest.raises(ConflictError, match="Version 3 awaits"):
        promotions.decline(2, "admin", None)
    promotions.decline(3, "admin", None)
    assert set_aside(loop) == {"a": 60} and loop.settle() == []
    with pytest.raises(ConflictError, match="admin declined"):
        promotions.promote(3, "other", None, force=False)
    with pytest.raises(ConflictError, match="Version 2 is not the champion"):
        promotions.promote(3, "other", None, force=True, seen=2)
    promotions.promote(3, "other", None, force=True, seen=1)
    assert set_aside(loop) == {}


def test_the_search_runs_again_only_once_the_data_has_doubled(loop):
    sizes = [loop.model().predictor.bundle.manifest.tuned_on]
    for rows in (NEW[:400], NEW[400:700], NEW[700:800]):
        teach(loop, rows)
        sizes.append(loop.model().predictor.bundle.manifest.tuned_on)
    assert sizes[0] == sizes[1] and 2 * sizes[0] <= sizes[2] == sizes[3]


def quick(name, **changes):
    real_file(learning.SOURCES[name].file)
    return replace(learning.SOURCES[name], **changes)


def test_real_labels_gain_what_a_file_does():
    found = learning.measured("true", quick("factors", rounds=4, each=250, train=QUICK), 0)
    start, added, served = (
        one["loss"] for one in (found["start"], found["add"], found["rounds"][-1])
    )
    assert served < start - 0.01 and served < added + 0.005 and not found["rejected"]


def test_a_bad_reviewer_of_real_narratives_costs_little():
    source = quick("narratives", rounds=1, each=450, train={"contenders": ["svm"], "trials": 1})
    found = learning.measured("bad", source, 101)
    start, alone = found.pop("start")["loss"], found.pop("alone")["rounds"][-1]["loss"]
    for one in found.values():
        assert start - one["rounds"][-1]["loss"] > 0.6 * (start - alone) > 0
        assert max(step["loss"] for step in one["rounds"]) < 1.01 * start
