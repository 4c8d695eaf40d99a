"""The review log, uploads and jobs, over HTTP."""

import httpx
import pytest

from siterisk import Client, SiteriskError
from siterisk.runtime.limits import MAX_UPLOAD_BYTES
from siterisk.store.stores import Stores
from siterisk.store.tables import uploads
from siterisk.workspace import Workspace
from tests.support import accidents, wait_for

BYTES = {"content-type": "application/octet-stream"}
ODD = [row | {"shift": "never seen"} for row in accidents(30, seed=3)]


def waiting(server):
    return server.http.get("/review", params={"model": "injury", "count": 200}).json()


def test_the_log_ranks_by_doubt_and_forgets_what_is_labelled_erased_or_turned_off(workspace):
    with workspace.serve() as server:
        server.post("/predict", records=ODD[20:], log=False)
        for _ in range(2):
            server.post("/predict", records=ODD[:20])
        items = waiting(server)["items"]
        gaps = [
            first - second
            for one in items
            for *_, second, first in [sorted(one["answer"]["probabilities"].values())]
        ]
        assert len(items) == 20 and gaps == sorted(gaps)
        server.label(ODD[:1])
        assert waiting(server)["waiting"] == 19
        workspace.siterisk("labels", "erase", "injury", 1)
        assert waiting(server)["waiting"] == 19
        workspace.set("policy", log_days=0)
        wait_for(lambda: waiting(server)["log_days"] == 0)
        server.post("/predict", records=ODD[20:])
        assert waiting(server)["waiting"] == 0
    assert b"never seen" not in b"".join(
        path.read_bytes() for path in workspace.path.glob(".siterisk/siterisk.db*")
    )


def test_a_window_with_fewer_notes_replaces_none_and_old_entries_go(tmp_path):
    log = Stores(Workspace(tmp_path)).served
    entry = {
        "model": "m",
        "subject": "a",
        "record_key": "",
        "record": {},
        "doubt": 1,
    }
    for notes in (3, 5, 1):
        log.add([entry | {"at": "2020-01-01", "answer": {"notes": notes}, "rows": notes}])
    assert [one["answer"] for one in log.waiting("m", 9)] == [{"notes": 5}]
    log.trim("m", 30)
    assert log.waiting("m", 9) == []


def test_uploads_and_jobs_refuse_what_they_should(workspace):
    with workspace.serve() as server:
        http = server.http
        done = http.post(
            "/uploads?name=../../escape.csv", content="a;b\n1;2\n", headers=BYTES
        ).json()
        assert (done["name"], done["rows"]) == ("escape.csv", 1)
        assert not list(workspace.path.parent.rglob("escape.csv"))
        assert (
            http.post(
                "/uploads?name=a.csv", content="a\n1", headers={"content-type": "text/plain"}
            ).status_code
            == 415
        )
        assert (
            http.post(
                "/uploads?name=a.csv",
                content="a\n1",
                headers=BYTES | {"origin": "http://other.test"},
            ).status_code
            == 403
        )
        chunks = (b"0" * 2**20 for _ in range((MAX_UPLOAD_BYTES >> 20) + 1))
        assert http.post("/uploads?name=a.csv", content=chunks, headers=BYTES).status_code == 413
        assert len(Stores(Workspace(workspace.path)).database.rows(uploads.select())) == 1
        assert server.post("/predict", upload="../..").status_code == 404
        assert (
            "has no column 'activity'" in server.post("/predict", upload=done["id"]).json()["error"]
        )
        assert http.get("/ui/..%2Fapi.py").status_code == 404
        assert (
            http.get("/review", params={"model": "injury", "count": -1})
            .json()["error"]
            .startswith("count")
        )

        assert (
            server.post("/jobs", model="../x", action="train", upload=done["id"]).status_code == 422
        )
        assert server.post("/jobs", model="other", action="promote").status_code == 404
        for job, cause in [
            ({"action": "rollback"}, "no earlier champion"),
            (
                {
                    "action": "train",
                    "model": "new",
                    "kind": "severity",
                    "upload": done["id"],
                    "data": {"target": "c"},
                },
                "no column 'c'",
            ),
        ]:
            server.post("/jobs", **job).raise_for_status()
            wait_for(lambda: http.get("/jobs").json()["jobs"][0]["state"] == "failed")
            assert cause in http.get("/jobs").json()["jobs"][0]["error"]
        assert [one["name"] for one in http.get("/status").json()["models"]] == ["injury"]
        assert http.get("/retraining").json() == {"runs": []}


def test_the_live_accuracy_rests_on_a_random_sample_alone(workspace):
    workspace.set("policy", sample_share=0.25, retrain_after=10_000)
    rows = {row["case"].casefold(): row for row in accidents(1_000, seed=5)}
    with workspace.serve("--no-worker") as server, Client(server.url) as client:
        answers = client.predict("injury", list(rows.values()))
        wrong = [
            row
            for row, one in zip(rows.values(), answers, strict=True)
            if one["prediction"] != row["severity"]
        ]
        items = waiting(server)["items"]
        assert sum(one["sampled"] for one in items[:100]) >= 10
        assert not all(one["answer"]["needs_review"] for one in items)
        shown = {one["record"]["case"] for one in items}
        # An app that reports only mistakes must not pull the figure down.
        server.label([row for row in wrong if row["case"].casefold() not in shown], reviewer="app")
        assert workspace.status()["live_accuracy"] is None
        drawn = [rows[one["record"]["case"]] for one in items if one["sampled"]]
        for reviewer in "ab":
            server.label([rows[case] for case in shown], reviewer=reviewer)
    live = workspace.status()["live_accuracy"]
    right = sum(row not in wrong for row in drawn) / len(drawn)
    assert (live["labels"], live["value"]) == (len(drawn), round(right, 4))
    assert live["low"] < right < live["high"]


def test_a_client_call_that_lost_its_reply_is_stored_once_and_a_new_one_again(workspace):
    row, replies = ODD[0] | {"case": ""}, [httpx.ReadTimeout("lost")]

    def lose_one(_):
        if replies:
            raise replies.pop()

    with workspace.serve("--no-worker") as server, Client(server.url) as client:
        client._http.event_hooks["response"] = [lose_one]
        with pytest.raises(SiteriskError):
            client.feedback("injury", [row], ["fatal"])
        assert [client.feedback("injury", [row], ["fatal"])["accepted"] for _ in range(2)] == [0, 1]
        named = [
            client.feedback("injury", [row], [one], "a", ["p"])
            for one in ("fatal", "fatal", "first aid")
        ]
        assert [(one["accepted"], one["waiting"]) for one in named] == [(1, 3), (0, 3), (1, 3)]


def test_a_job_sent_twice_acts_on_the_version_that_was_seen(workspace):
    for seed in (1, 2):
        workspace.set("train", seed=seed)
        workspace.siterisk("train")
    with workspace.serve("--no-worker") as server:
        for _ in range(2):
            server.post("/jobs", action="rollback").raise_for_status()
        with workspace.background("siterisk", "worker"):
            jobs = lambda: server.http.get("/jobs").json()["jobs"]  # noqa: E731
            wait_for(lambda: sorted(one["state"] for one in jobs()) == ["failed", "finished"])
    assert workspace.status()["champion"] == 2
