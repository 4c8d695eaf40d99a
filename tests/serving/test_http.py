import json
import shutil
import socket

import bentoml
import pandas as pd
import pytest

import siterisk
from siterisk.runtime.limits import MAX_BODY_BYTES
from tests.support import Folder, accidents

ROWS = accidents(40, seed=3)
ROW = ROWS[0]


@pytest.fixture(scope="module")
def folder(trained, tmp_path_factory):
    return Folder(shutil.copytree(trained.path, tmp_path_factory.mktemp("http") / "workspace"))


@pytest.fixture(scope="module")
def server(folder):
    with folder.serve("--no-worker") as running:
        yield running


def without_id(answers):
    return [{key: value for key, value in one.items() if key != "id"} for one in answers]


def test_every_client_gets_what_python_gets(server, folder):
    model = siterisk.load("injury", folder.path)
    expected = model.predict(ROWS)
    reply = server.post("/predict", records=ROWS).json()
    assert without_id(reply["predictions"]) == expected
    assert len({one["id"] for one in reply["predictions"]}) == len(ROWS)
    assert (reply["version"], reply["trained_on"]) == (1, model.trained_on)
    assert server.predict(ROW)["probabilities"] == expected[0]["probabilities"]
    with siterisk.Client(server.url) as client:
        frame = pd.DataFrame(ROWS)
        assert client.predict("injury", frame).drop(columns="id").equals(model.predict(frame))
        hazard = ROW | {"likelihood": "likely"}
        assert without_id([client.assess("injury", hazard, scale=3)]) == [
            model.assess(hazard, scale=3)
        ]
        with pytest.raises(siterisk.SiteriskError, match="Did you mean 'injury'"):
            client.predict("injry", ROW)
    with bentoml.SyncHTTPClient(server.url) as client:
        assert without_id(client.predict(model="injury", records=ROWS)["predictions"]) == expected
        explained = client.explain(model="injury", records=[ROW])["predictions"]
        assert without_id(explained) == model.explain([ROW])
        labels = [{"record": ROW, "label": "Fatal", "key": "once"}]
        assert [client.feedback(model="injury", labels=labels)["accepted"] for _ in "12"] == [1, 0]


def test_records_are_read_as_leniently_as_files(server):
    loose = {f" {key.upper()}": f"{value} ".title() for key, value in ROW.items()}
    assert server.predict(loose)["probabilities"] == server.predict(ROW)["probabilities"]
    as_pandas_writes_it = json.dumps(
        {"model": "injury", "records": [ROW | {"height_m": float("nan")}]}
    )
    headers = {"content-type": "application/json; charset=utf-8"}
    assert server.http.post("/predict", content=as_pandas_writes_it, headers=headers).is_success


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        (
            "/predict",
            {"records": [ROW, ROW | {"height_m": "tall"}]},
            422,
            "records[1], field 'height_m': 'tall' is not a number",
        ),
        ("/predict", {"records": [{"activty": "roofing"}]}, 422, "Rename 'activty'"),
        ("/predict", {"records": [ROW | {"shift": ["day"]}]}, 422, "Send text, a number or null"),
        ("/predict", {"records": []}, 422, "at least 1"),
        ("/predict", {"records": [3]}, 422, "body.records[0]"),
        ("/predict", {"record": [ROW]}, 422, "Did you mean 'records'"),
        ("/predict", {"records": [ROW], "options": {"scael": 2}}, 422, "Did you mean 'scale'"),
        ("/predict", {"records": [ROW], "model": "absent"}, 404, "Choose from: 'injury'"),
        ("/explain", {"records": [ROW] * 101}, 413, "100 records at once"),
        (
            "/feedback",
            {"labels": [{"record": ROW, "label": "fatl"}]},
            422,
            "labels[0].label: 'fatl' is not a level. Did you mean 'fatal'",
        ),
        (
            "/feedback",
            {"labels": [{"record": {}, "label": "fatal"}]},
            422,
            "labels[0].record, field",
        ),
    ],
)
def test_a_fault_is_named_with_its_remedy(server, route, body, status, message):
    response = server.post(route, **body)
    assert response.status_code == status and message in response.json()["error"]


def test_one_bad_label_stores_none(server):
    waiting = server.label([ROW])["waiting"]
    labels = [{"record": ROW | {"case": "new"}, "label": "fatal"}, {"record": ROW, "label": None}]
    assert server.post("/feedback", labels=labels).json()["record"] == 1
    assert server.label([ROW | {"case": "another"}])["waiting"] == waiting + 1


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "rebound.example"}, 403),
        ({"content-type": "text/plain"}, 415),
        ({"content-type": "multipart/form-data; boundary=x"}, 415),
        ({"content-type": "application/vnd.bentoml+pickle"}, 415),
    ],
)
def test_other_sites_pages_and_other_encodings_are_refused(server, headers, status):
    body = {"model": "injury", "records": [ROW]}
    assert server.http.post("/predict", json=body, headers={"origin": server.url}).is_success
    assert server.http.post("/predict", json=body, headers=headers).status_code == status


def test_broken_and_oversized_bodies(server):
    def status(content):
        headers = {"content-type": "application/json"}
        return server.http.post("/predict", content=content, headers=headers).status_code

    assert [status(text) for text in (b"{", b"\xff", b"[" * 5_000, b"[]")] == [400, 400, 400, 422]
    assert status(b" " * (MAX_BODY_BYTES + 1)) == 413
    assert status(iter([b" " * MAX_BODY_BYTES, b"  "])) == 413


def test_it_describes_itself(server):
    (model,) = server.http.get("/models").json()["models"]
    assert model["label_schema"]["enum"][-1] == "fatal"
    assert server.predict(model["example"])["version"] == model["version"]
    assert 'seconds_count{model="injury",route="/predict"' in server.http.get("/metrics").text
    routes = {"/predict", "/explain", "/assess", "/feedback", "/models", "/retraining"}
    assert routes <= set(server.http.get("/docs.json").json()["paths"])


@pytest.mark.parametrize(
    ("method", "path"),
    [("GET", "/none"), ("GET", "/predict"), ("DELETE", "/models"), ("GET", "/static_content/no")],
)
def test_every_error_has_one_format(server, method, path):
    reply = server.http.request(method, path)
    assert reply.is_client_error and list(reply.json()) == ["error"]


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded", "Via", "X-Real-IP"])
def test_without_keys_a_forwarded_request_is_refused(server, header):
    job = {"model": "injury", "action": "retrain"}
    reply = server.http.post("/jobs", json=job, headers={header: "192.0.2.1"})
    assert reply.status_code == 403 and "needs keys" in reply.json()["error"]


def test_without_keys_a_request_as_a_bare_nginx_forwards_it_is_refused(server):
    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as connection:
        connection.sendall(b"GET /models HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert b" 403 " in connection.recv(100)


def test_only_a_free_loopback_port_is_served(server, folder):
    assert "not a loopback" in folder.siterisk("serve", "--host", "0.0.0.0", fails=True).stderr
    taken = server.http.base_url.port
    assert "--port" in folder.siterisk("serve", "--port", taken, fails=True).stderr
