"""The review log, uploads and jobs, over HTTP."""

from siterisk.limits import MAX_UPLOAD_BYTES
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
        "site": "a",
        "window_start": "2024",
    }
    for notes in (3, 5, 1):
        log.add([entry | {"at": "2020-01-01", "answer": {"notes": notes}, "rows": notes}])
    assert [one["answer"] for one in log.windows("m", 9)] == [{"notes": 5}]
    log.trim("m", 30)
    assert log.windows("m", 9) == []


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
