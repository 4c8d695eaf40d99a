from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from siterisk.errors import ConflictError
from siterisk.settings import Policy
from siterisk.store.database import migrate
from siterisk.store.labels import NewLabel
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores
from siterisk.store.tables import labels, metadata
from siterisk.workspace import Workspace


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
    assert stores.labels.retract("m", "admin", reviewer="a") == 2
    assert [label["key"] for label in stores.labels.standing("m")] == ["3"]
    assert [label["retracted_by"] for label in stores.labels.history("m")] == ["admin"] * 2 + [None]


def test_erased_text_leaves_the_database_files(stores, tmp_path):
    add(stores, "1", "2", text="a private matter")
    assert stores.labels.erase("m", "admin", 1) == 2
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
    stores.intakes.record("m", 4, "m-1")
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
        stores.intakes.record("m", 2, "m-1")
    stores.intakes.give_back("m", "m-1")
    assert stores.intakes.waiting("m") == 2
    assert queue.request_if_due("m") is None
    add(stores, "3")
    assert queue.request_if_due("m") == "m-2"


def test_a_database_of_the_first_revision_opens_whole(tmp_path):
    engine = sa.create_engine(f"sqlite:///{Workspace(tmp_path).store('siterisk.db')}")
    label = {"model": "m", "record": {"x": "fall"}, "label": "fatal", "reviewer": "a", "at": ""}
    with engine.begin() as connection:
        migrate(connection, "0001")
        connection.execute(labels.insert(), label)
    stores = Stores(Workspace(tmp_path))
    assert label.items() <= stores.labels.standing("m")[0].items()
    assert stores.keys.callers() is None and stores.served.models() == []
