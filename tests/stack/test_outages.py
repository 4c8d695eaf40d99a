"""What goes on while a store is down, and what resumes after it."""

import threading

import psycopg
import pytest

from siterisk.runtime.deployment import DATABASE
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores
from siterisk.workspace import Workspace
from tests.support import accidents, read_rows, runs_stage, wait_for

NEW = accidents(60, seed=9)


@pytest.fixture(scope="module")
def replica(company):
    company.add("outages")
    return company.replicas[0]


def test_without_mlflow_a_restarted_replica_answers_and_a_run_waits(company, replica):
    stack = company.stack
    stack.stop("mlflow")
    try:
        stack.stop("service-1")
        stack.start("service-1")
        assert replica.predict(NEW[0], model="outages")["version"] == 1
        assert 'siterisk_store_up{store="registry"} 0.0' in replica.http.get("/metrics").text
        assert replica.http.get("/status").status_code == 503
        assert replica.label(NEW[:20], model="outages")["retraining"] == "outages-1"
        assert "MLflow at" in company.engineer.siterisk("status", fails=True).stderr
        wait_for(lambda: any("outages-1 failed" in one.read_text() for one in stack.logs.iterdir()))
    finally:
        stack.start("mlflow")
    assert replica.ended("outages-1")["outcome"] == "promoted"
    company.await_version(2, "outages")


def test_without_postgres_labels_are_refused_and_a_run_under_way_ends_later(company, replica):
    stack = company.stack
    run_id = replica.label(NEW[20:40], model="outages")["retraining"]
    workers = [stack.processes[name] for name in ("worker-1", "worker-2")]
    wait_for(lambda: any(runs_stage(worker, "prepare") for worker in workers))
    stack.stop("postgres")
    try:
        assert replica.predict(NEW[0], model="outages")["prediction"]
        label = {"record": NEW[40], "label": "fatal"}
        refused = replica.post("/feedback", model="outages", labels=[label])
        assert refused.status_code == 503 and "database is not available" in refused.text
        assert stack.environment["AWS_SECRET_ACCESS_KEY"] not in refused.text
        # Their locks are gone, so they must not go on.
        wait_for(lambda: all(worker.poll() is not None for worker in workers), 10)
    finally:
        stack.start("postgres")
    assert replica.ended(run_id)["state"] == "finished"
    assert len(read_rows(company.engineer.siterisk("labels", "export", "outages").stdout)) == 40


def test_many_can_start_at_once_on_an_empty_database(company, tmp_path, monkeypatch):
    with psycopg.connect(company.stack.database_url(), autocommit=True) as server:
        server.execute("CREATE DATABASE empty")
    monkeypatch.setenv(DATABASE, company.stack.database_url("empty"))
    opened = []

    def start(name):
        opened.append(RetrainingQueue(Stores(Workspace(tmp_path / name))).runs())

    for name in "abcd":
        threading.Thread(target=start, args=name, daemon=True).start()
    wait_for(lambda: opened == [[]] * 4, 60)
