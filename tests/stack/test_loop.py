"""The whole loop on shared stores, where no two parts share a folder."""

import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import psycopg

from serving.http.origins import is_loopback
from tests.support import Folder, accidents, read_rows, runs_stage, wait_for, write_rows

NEW = accidents(200, seed=7)


def started(stack, run_id):
    logs = "".join(path.read_text() for path in stack.logs.glob("worker-*.log"))
    return logs.count(f"Run {run_id} has started")


def test_labels_at_both_replicas_make_one_run_and_both_serve_its_version(company):
    first, second = company.replicas
    labels = [{"record": row, "label": row["severity"], "key": row["case"]} for row in NEW[:20]]
    with ThreadPoolExecutor(4) as threads:
        replies = threads.map(lambda one: one.post("/feedback", labels=labels), [first, second] * 2)
        assert sorted(reply.json()["accepted"] for reply in replies) == [0, 0, 0, 20]
    assert second.ended("injury-1")["outcome"] == "promoted"
    company.await_version(2)
    assert first.predict(NEW[0])["probabilities"] == second.predict(NEW[0])["probabilities"]
    assert started(company.stack, "injury-1") == 1 and set(first.runs()) == {"injury-1"}

    status = company.engineer.status()
    assert [one["lineage"]["label_count"] for one in status["versions"]] == [0, 20]
    assert not (company.engineer / ".siterisk/siterisk.db").exists()
    assert "<html" in first.http.get("/report?model=injury&version=2").text
    script = "import mlflow; mlflow.pyfunc.load_model('models:/injury@champion')"
    company.engineer.run(sys.executable, "-c", script)
    job = first.post("/jobs", action="rollback").json()
    company.await_version(1)
    assert company.engineer.status()["decisions"][-1]["evidence"]["job"] == job["id"]


def test_a_fresh_clone_pulls_the_data_and_has_nothing_to_train(company, tmp_path):
    engineer = company.engineer
    engineer.commit()
    engineer.run("dvc", "push")
    Folder(tmp_path).run("git", "clone", engineer.path, "clone")
    clone = Folder(tmp_path / "clone", engineer.environment)
    clone.run("dvc", "pull")
    file = "data/injury/accidents.csv"
    assert (clone / file).read_bytes() == (engineer / file).read_bytes()
    assert "up to date" in clone.run("dvc", "status").stdout
    assert len(read_rows(clone.siterisk("predict", "injury", file).stdout)) == 1_200


def test_a_dead_workers_run_goes_to_the_other_and_one_model_never_trains_twice_at_once(company):
    stack, (replica, _) = company.stack, company.replicas
    company.add("second")

    def busy():
        found = [
            one
            for one in ("worker-1", "worker-2")
            if runs_stage(stack.processes.get(one), "retrain")
        ]
        assert len(found) <= 1
        return found

    replica.label(NEW[:20], model="second")
    (victim,) = wait_for(busy)
    wait_for(lambda: runs_stage(stack.processes[victim], "prepare"))
    assert replica.label(NEW[20:40], model="second")["retraining"] == "second-2"
    wait_for(lambda: busy() and runs_stage(stack.processes[victim], "train"))
    assert replica.runs()["second-2"]["state"] == "queued"
    stack.stop(victim)
    assert {replica.ended(f"second-{at}")["state"] for at in (1, 2)} == {"finished"}
    stack.start(victim)
    versions = company.engineer.status("second")["versions"]
    assert [one["lineage"]["label_count"] for one in versions] == [0, 40]


def test_an_upload_at_one_replica_trains_on_a_worker_and_ray(company, tmp_path):
    first, second = company.replicas
    rows = write_rows(tmp_path / "rows.csv", accidents(400)).read_bytes()
    sent = {"content": rows, "headers": {"content-type": "application/octet-stream"}}
    upload = first.http.post("/uploads?name=rows.csv", **sent).json()["id"]
    request = {"model": "uploaded", "action": "train", "kind": "severity", "upload": upload}
    job = second.post("/jobs", **request, data={"target": "severity", "id": "case"}).json()

    def state():
        return next(one for one in first.http.get("/jobs").json()["jobs"] if one["id"] == job["id"])

    assert wait_for(lambda: state()["progress"] or state()["error"])["step"] == "Searching"
    assert wait_for(lambda: state()["outcome"] or state()["error"]) == "promoted"
    company.await_version(1, "uploaded")
    assert first.post("/jobs", **request).status_code == 409
    with psycopg.connect(company.stack.database_url()) as database:
        query = "SELECT count(*) FROM optuna.trials JOIN optuna.studies USING (study_id)"
        assert database.execute(f"{query} WHERE study_name LIKE 'uploaded/%'").fetchone() == (30,)


def test_a_job_that_replaces_the_data_keeps_the_settings_and_the_policy(company, tmp_path):
    company.add("replaced", approval=False, log_days=0)
    company.engineer.set("policy", "replaced", approval=True)
    company.engineer.siterisk("train", "replaced")
    before, first = company.engineer.status("replaced"), company.replicas[0]
    rows = write_rows(tmp_path / "rows.csv", accidents(900)).read_bytes()
    sent = {"content": rows, "headers": {"content-type": "application/octet-stream"}}
    upload = first.http.post("/uploads?name=rows.csv", **sent).json()["id"]
    job = first.post("/jobs", model="replaced", action="train", upload=upload, replace=True).json()

    def state():
        return next(one for one in first.http.get("/jobs").json()["jobs"] if one["id"] == job["id"])

    assert wait_for(lambda: state()["outcome"] or state()["error"]) == "awaiting approval"
    after = company.engineer.status("replaced")
    old, new = (one["lineage"] for one in after["versions"])
    assert after["policy"] == before["policy"] and after["policy"]["log_days"] == 0
    assert old["settings_hash"] == new["settings_hash"] and old["data_hash"] != new["data_hash"]
    company.engineer.siterisk("promote", "replaced", 2)
    first.label(accidents(20, seed=9), model="replaced")
    assert first.ended("replaced-1")["outcome"] == "awaiting approval"  # so the data was pushed
    assert first.post("/labels/set-aside", model="replaced", ids=[]).status_code == 422
    assert first.post("/labels/retract", model="replaced", reviewer="tester").json()["labels"] == 20
    assert first.http.get("/labels?model=replaced").json()["labels"][0]["state"] == "retracted"


def test_another_teams_model_is_neither_served_nor_touched(company):
    script = "import mlflow; mlflow.MlflowClient().create_registered_model('theirs')"
    company.engineer.run(sys.executable, "-c", script)
    company.engineer.siterisk("add", "theirs", "--kind", "fall-risk")
    assert (
        "siterisk did not make" in company.engineer.siterisk("train", "theirs", fails=True).stderr
    )


def test_everything_listens_on_loopback_only(company):
    addresses = set()
    for name, process in company.stack.processes.items():
        for one in [process, *process.children(recursive=True)]:
            try:
                listening = [at for at in one.net_connections() if at.status == "LISTEN"]
            except psutil.NoSuchProcess:
                continue
            addresses |= {(name, one.name(), at.laddr.ip) for at in listening}
    assert len(addresses) >= 7
    assert [one for one in addresses if not is_loopback(one[2])] == []
