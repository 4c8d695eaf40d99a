"""Metrics, drift, shadowing and what the logs hold, on a real service."""

import re
import shutil

from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

import siterisk
from tests.support import ROOT, accidents, launch_browser, wait_for

USUAL = accidents(600, seed=5)
HIGH = [row | {"height_m": 40} for row in USUAL]


def watched(server, part):
    return server.http.get("/status").json()["models"][0][part]


def metrics(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return {
        (one.name, *(value for _, value in sorted(one.labels.items()))): one.value
        for family in families
        for one in family.samples
    }


def test_drift_shows_in_status_and_metrics_and_what_ifs_do_not_count(workspace):
    with workspace.serve("--no-worker") as server:
        server.post("/predict", records=HIGH, log=False)
        server.post("/predict", records=USUAL[:300])
        drift = wait_for(lambda: watched(server, "drift"))
        assert drift["rows"] == 300 and not any(one["drifted"] for one in drift["columns"])
        assert "No drift in 300 served records" in workspace.siterisk("status").stdout
        answers = server.post("/predict", records=HIGH[:400]).json()["predictions"]
        wait_for(lambda: watched(server, "drift")["rows"] == 700)
        drifted = [one for one in watched(server, "drift")["columns"] if one["drifted"]]
        assert drifted[0]["column"] == "height_m" and drifted[0]["changes"][0]["served"] > 0.5
        assert {one["column"] for one in drifted} <= {"height_m", "(predictions)"}
        assert "'height_m', distance" in workspace.siterisk("status").stdout

        server.post("/predict", records=[{}])
        server.post("/predict", model="made up", records=[{}])
        server.label(USUAL[:20])
        wait_for(lambda: metrics(server)["siterisk_queue_age_seconds", "injury", "queued"] > 1)
        found, text = metrics(server), server.http.get("/metrics").text
    assert found["siterisk_drift", "height_m", "injury"] == drifted[0]["distance"]
    assert found["siterisk_request_seconds_count", "injury", "/predict", "200", "1"] == 3
    assert found["siterisk_request_seconds_count", "injury", "/predict", "422", "1"] == 1
    flagged, others = (
        found["siterisk_answers_total", "injury", one, "1"] for one in ("true", "false")
    )
    assert flagged + others == 1_300 and flagged >= sum(one["needs_review"] for one in answers)
    assert "made up" not in text
    files = "".join(
        (ROOT / "infra/monitoring" / one).read_text() for one in ("alerts.yaml", "grafana.json")
    )
    assert all(name in text for name in re.findall(r"siterisk_\w+", files))
    assert "Experts agreed with" in workspace.siterisk("status").stdout


def test_a_candidate_runs_in_shadow_until_it_is_approved(workspace):
    workspace.set("train", contenders=["logistic"])
    workspace.set("policy", approval=True, tolerance=1, gravest_tolerance=1, retrain_after=999)
    workspace.siterisk("train")
    champion, candidate = (
        [one["prediction"] for one in siterisk.load(version["bundle"]).predict(HIGH[:200])]
        for version in workspace.status()["versions"]
    )
    with workspace.serve("--no-worker") as server:

        def shadowed():
            assert server.post("/predict", records=HIGH[:200]).json()["version"] == 1
            return watched(server, "shadow")

        wait_for(shadowed)
        server.label(HIGH[:200])
        shadow = watched(server, "shadow")
        assert shadow["same"] / shadow["answers"] == sum(map(str.__eq__, champion, candidate)) / 200
        truth = [row["severity"] for row in HIGH]
        for name, own in (("champion", champion), ("candidate", candidate)):
            assert shadow[f"{name}_agreed"] == sum(map(str.__eq__, own, truth))
        assert "In shadow, version 2" in workspace.siterisk("status").stdout
        if shutil.which("chromium"):
            with sync_playwright() as playwright, launch_browser(playwright) as browser:
                page = browser.new_page()
                page.goto(f"{server.url}/ui/#models")
                for words in ("runs unseen beside", "trust its answers less", "height_m: "):
                    expect(page.get_by_text(words)).to_be_visible(timeout=60_000)
        workspace.siterisk("promote", "injury")
        assert watched(server, "shadow") is None


def test_neither_keys_nor_records_reach_the_logs(workspace, capfd):
    key = workspace.siterisk("keys", "create", "a", "--role", "admin").stdout.strip()
    private = [row | {"activity": "Confidential words"} for row in USUAL[:20]]
    with workspace.serve() as server:
        assert server.http.get(f"/models?key={key}", headers={"authorization": key}).is_error
        server.http.headers["authorization"] = f"Bearer {key}"
        for route in ("/predict", "/explain"):
            assert server.post(route, records=private).is_success
            assert server.post(route, records=[private[0] | {"height_m": "Confidential"}]).is_error
        assert server.http.post("/session", json={"key": key}).is_success
        assert server.ended(server.label(private)["retraining"])["state"] == "finished"
    logs = [*capfd.readouterr(), *(one.read_text() for one in workspace.path.rglob("*.log"))]
    assert "Run injury-1 has started" in (text := "".join(logs))
    assert key not in text and "confidential" not in text.lower()
