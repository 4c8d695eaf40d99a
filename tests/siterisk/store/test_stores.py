from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st

from siterisk.errors import ConflictError
from siterisk.labels.management import rule
from siterisk.settings import Policy
from siterisk.store.jobs import Choice
from siterisk.store.labels.log import NewLabel
from siterisk.store.labels.rulings import Cause, Ruling
from siterisk.store.queue import RetrainingQueue
from siterisk.store.served import record_key
from siterisk.store.stores import Stores
from siterisk.store.tables import metadata
from siterisk.workspace import Workspace
from tests.migrating import check_migration

RETRACTION = Ruling("m", "retract", "admin")


@pytest.fixture
def stores(tmp_path):
    return Stores(Workspace(tmp_path))


def add(stores, *keys, label="fatal", reviewer="a", text="fall"):
    return stores.labels.add("m", [NewLabel({"x": text}, label, key) for key in keys], reviewer, 1)


def test_migrations_give_the_tables_that_the_code_expects(stores):
    with stores.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_repeated_key_stores_nothing_twice_even_at_once(stores):
    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(lambda _: add(stores, "k", "k", "l"), range(8))) == 2
    assert add(stores, None, None) == 2


def test_a_key_reused_for_another_label_stores_none_of_the_request(stores):
    add(stores, "k")
    with pytest.raises(ConflictError, match="'k' already names another label"):
        add(stores, "new", "k", label="minor")
    assert len(stores.labels.standing("m")) == 1


def test_retracted_labels_stay_in_the_history(stores):
    add(stores, "1", "2")
    add(stores, "3", reviewer="b")
    assert stores.labels.retract(RETRACTION, stores.labels.ids("m", reviewer="a")) == 2
    assert [label["key"] for label in stores.labels.standing("m")] == ["3"]
    assert [label["retracted_by"] for label in stores.labels.history("m")] == ["admin"] * 2 + [None]


def test_erased_text_leaves_the_database_files(stores, tmp_path):
    add(stores, "1", "2", text="a private matter")
    assert stores.labels.erase(RETRACTION, 1, same_record_too=True) == 2
    for path in tmp_path.glob(".siterisk/siterisk.db*"):
        assert b"a private matter" not in path.read_bytes()


def test_bursts_coalesce_and_later_labels_get_the_next_run(stores):
    queue = RetrainingQueue(stores)
    stores.policies.set("m", Policy(retrain_after=2))
    add(stores, "1")
    assert queue.request_if_due("m") is None
    for key in "234":
        add(stores, key)
        assert queue.request_if_due("m") == "m-1"
    stores.taken_labels.record("m", 4, "m-1")
    assert queue.request_if_due("m") is None
    add(stores, "5", "6")
    assert queue.request_if_due("m") == "m-2"
    assert sorted(run["id"] for run in queue.runs()) == ["m-1", "m-2"]


@pytest.mark.parametrize("took_labels", [True, False])
def test_a_failed_run_keeps_its_labels_and_does_not_loop(stores, took_labels):
    queue = RetrainingQueue(stores)
    stores.policies.set("m", Policy(retrain_after=2))
    add(stores, "1", "2")
    if took_labels:
        stores.taken_labels.record("m", 2, "m-1")
    stores.taken_labels.give_back("m", "m-1")
    assert stores.taken_labels.waiting("m") == 2
    assert queue.request_if_due("m") is None
    add(stores, "3")
    assert queue.request_if_due("m") == "m-2"


def test_a_database_of_the_first_revision_opens_whole(tmp_path):
    check_migration(Workspace(tmp_path).store("siterisk.db"))


CASES, WHO = st.sampled_from(["id-1", "id-2", "answer-1", None]), st.sampled_from("ab")
STEPS = st.one_of(
    st.tuples(st.just("add"), WHO, st.lists(st.tuples(CASES, st.sampled_from("xy")), max_size=4)),
    st.tuples(st.sampled_from(["retract", "set aside", "release"]), WHO, st.integers(0, 20)),
)


@settings(max_examples=30)
@given(steps=st.lists(STEPS, max_size=12))
def test_what_stands_and_its_counts_follow_from_the_history(tmp_path_factory, steps):
    stores = Stores(Workspace(tmp_path_factory.mktemp("store")))
    stores.labels.add("other", [NewLabel({"x": ""}, "x")] * 995, "a", 1)  # up to a block's end
    for action, who, what in steps:
        history = stores.labels.history("m")
        if action == "add":
            new = [
                NewLabel({"x": "same"}, label, agreement=label == "x", case=case)
                for case, label in what
            ]
            stores.labels.add("m", new, who, 1)
            assert stores.labels.add("m", [one for one in new if one.case], who, 1) == 0
        elif history:
            ids, ruling = [history[what % len(history)]["id"]], Ruling("m", action, who, "why")
            if action == "retract":
                stores.labels.retract(ruling, ids)
            elif action == "release":
                stores.rulings.release(ruling, ids)
            else:
                stores.rulings.set_aside(ruling, ids, Cause.PERSON)
    kept = [one for one in stores.labels.history("m") if not one["retracted_by"]]
    latest = {(one["case"], one["reviewer"]): one for one in kept}.values()
    assert {one["id"] for one in stores.labels.standing("m")} == {one["id"] for one in latest}
    counted = stores.label_counts.by("m", "reviewer", "aside_reason")
    assert {(one["reviewer"], one["aside_reason"]): one["labels"] for one in counted} == Counter(
        (one["reviewer"], one["aside_reason"]) for one in latest
    )
    assert sum(one["agreed"] for one in counted) == sum(one["agreement"] for one in latest)
    for taken in (0, 997, 1_001):
        assert stores.label_counts.after("m", taken) == sum(one["id"] > taken for one in latest)


def test_a_ruling_gets_one_run_even_if_that_fails(stores):
    queue = RetrainingQueue(stores)
    add(stores, "1")
    stores.labels.retract(RETRACTION, [1])
    assert queue.request_if_due("m") == "m-1"
    stores.taken_labels.give_back("m", "m-1")
    assert queue.request_if_due("m") is None


def test_status_and_review_do_no_more_work_with_many_labels(stores):
    """In SQLite's own steps, which no busy machine changes."""

    def steps():
        taken = []
        stores.database.engine.dispose()
        count = lambda connection, _: connection.set_progress_handler(lambda: taken.append(1), 100)  # noqa: E731
        sa.event.listen(stores.database.engine, "connect", count)
        stores.taken_labels.waiting("m"), stores.label_counts.by("m", "week")
        stores.served.count_waiting("m"), stores.served.waiting("m", 20)
        sa.event.remove(stores.database.engine, "connect", count)
        return len(taken)

    entry = {"model": "m", "record": {}, "answer": {}, "rows": 1, "doubt": 1, "at": "2100"}
    keys = [record_key({"x": text}) for text in ("fall", "trip")]
    stores.served.add([entry | {"subject": key, "record_key": key} for key in keys])
    add(stores, *[None] * 2_000)
    before = steps()
    add(stores, *[None] * 20_000)
    assert stores.taken_labels.waiting("m") == 22_000 and steps() < 1.2 * before


def test_one_sampled_answer_counts_once(stores):
    key = record_key({"x": "fall"})
    entry = {"model": "m", "subject": "p", "record_key": key, "record": {}, "rows": 1, "at": "2020"}
    stores.served.add([entry | {"answer": {"id": "p"}, "sampled": True}])
    assert len(stores.served.waiting("m", 20)) == 1
    add(stores, None, None), add(stores, None)
    assert [one["sampled"] for one in stores.labels.standing("m")] == [True, False, False]


def test_agreeing_with_another_answer_is_another_label(stores):
    agreed = [NewLabel({}, {"agree": True}, prediction={"x": x}, case="c") for x in (0.3, 0.3, 0.6)]
    assert [stores.labels.add("m", [one], "a", 1) for one in agreed] == [1, 0, 1]


def test_a_reviewer_can_be_released_with_no_label_left_aside(stores):
    add(stores, "1")
    stores.rulings.set_aside(Ruling("m", "set-aside", "admin", "Why.", "a"), [1], Cause.PERSON)
    stores.labels.retract(RETRACTION, [1])
    stores.rulings.release(Ruling("m", "release", "admin"), [1])
    assert rule(stores, "release", Choice(model="m", reviewer="a")) == 0
    add(stores, "2")
    assert stores.labels.standing("m")[0]["aside"] == ""


def test_the_same_label_on_a_corrected_record_supersedes(stores):
    sent = [NewLabel({"x": text}, "fatal", case="id-1") for text in ("fal", "fall", "fall")]
    assert [stores.labels.add("m", [one], "a", 1) for one in sent] == [1, 1, 0]
    assert [one["record"] for one in stores.labels.standing("m")] == [{"x": "fall"}]
