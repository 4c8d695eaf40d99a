"""What release 0.1.0 stored, made here by that release's own code, opens whole."""

import json
import shutil
import subprocess

import pytest

import siterisk
from tests.support import QUICK, ROOT, Folder, accidents, read_rows, write_rows
from tests.tiny_models import tiny_model
from training.kinds.site_risk.sample import simulated_sites

RELEASE = "3baaf08"
NEW = accidents(100, seed=7)
UNNAMED = NEW[99] | {"case": ""}
pytestmark = pytest.mark.xdist_group("upgrade")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The environment in which commands run that release's code."""
    base = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {RELEASE}")
    (base / "source.tar").write_bytes(archive.stdout)
    shutil.unpack_archive(base / "source.tar", base / "source", filter="data")
    return {"PYTHONPATH": str(base / "source")}


@pytest.fixture(scope="module")
def old(tmp_path_factory, release):
    """Version 2 serves, and holds a retracted label. Version 3 was rolled back."""
    base = tmp_path_factory.mktemp("old")
    Folder(base, release).siterisk("init", "ws")
    folder, roles = Folder(base / "ws", release), ("--target", "severity", "--id", "case")
    folder.siterisk(
        "add", "injury", write_rows(base / "a.csv", accidents(600)), "--kind", "severity", *roles
    )
    folder.set("train", **QUICK)
    folder.set("policy", tolerance=1, gravest_tolerance=1, retrain_after=1_000)

    def label(rows, reviewer):
        sheet = write_rows(base / "sheet.csv", rows)
        folder.siterisk("labels", "import", "injury", sheet, "--reviewer", reviewer)

    folder.siterisk("train")
    label([*NEW[:30], *(UNNAMED | {"severity": one} for one in ("fatal", "lost time"))], "a")
    folder.siterisk("train")
    label(NEW[30:50], "b")
    folder.siterisk("train")
    folder.siterisk("rollback", "injury")
    folder.siterisk("labels", "retract", "injury", 1)
    folder.siterisk("backup", base / "backup.zip")
    assert "labels_set_aside" not in folder.status()  # so it was the old code
    outputs = [folder.siterisk(*one).stdout for one in asked(base)]
    return base, outputs


def asked(base):
    return [("labels", "export", "injury"), ("predict", "injury", base / "a.csv")]


@pytest.mark.parametrize("source", ["workspace", "backup"])
def test_it_opens_whole_keeps_its_meaning_and_goes_on(old, source, tmp_path):
    base, (log, answers) = old
    left_out = shutil.ignore_patterns(".siterisk") if source == "backup" else None
    folder = Folder(shutil.copytree(base / "ws", tmp_path / "ws", ignore=left_out))
    if source == "backup":
        folder.siterisk("restore", base / "backup.zip")
    new_log, new_answers = (folder.siterisk(*one).stdout for one in asked(base))
    rows = read_rows(new_log)
    states = [row.pop("label_state") for row in rows]
    assert new_answers == answers and rows == read_rows(log)
    assert states[:32] == ["retracted", *["standing"] * 29, "superseded", "standing"]
    status = folder.status()
    assert (status["champion"], status["labels"], status["withdrawn_in_champion"]) == (2, 50, 1)

    corrected = write_rows(tmp_path / "b.csv", [NEW[1] | {"severity": "fatal"}, NEW[2]])
    done = folder.siterisk("labels", "import", "injury", corrected, "--reviewer", "a")
    assert NEW[1]["severity"] != "fatal" and "Stored 1 labels" in done.stderr
    assert "version 4 promoted" in folder.siterisk("retrain").stderr
    status = folder.status()
    assert (status["labels"], status["withdrawn_in_champion"]) == (50, 0)
    assert status["labels_set_aside"][0]["labels"] == 20
    assert status["versions"][3]["lineage"]["label_count"] == 30


def test_a_site_risk_champion_still_answers_and_asks_to_be_trained_again(release, tmp_path):
    sample, advice = simulated_sites(300), "run `siterisk train sites`"
    file, further = sample.write(tmp_path)
    (past,) = further["notes"]
    Folder(tmp_path, release).siterisk("init", "ws")
    then, now = Folder(tmp_path / "ws", release), Folder(tmp_path / "ws")
    roles = ("--kind", "site-risk", "--text", "narrative", "--notes", past)
    then.siterisk("add", "sites", file, *roles)
    texts = sample.columns["narrative"] + sample.attached["notes"]["text"]
    then.set("train", "sites", trials=0, encoder=tiny_model(tmp_path / "tiny", "bert", texts))
    then.siterisk("train")
    with then.serve("--no-worker") as server, siterisk.Client(server.url) as client:
        logged = client.predict("sites", read_rows(past.read_text()))
        server.http.get("/windows?model=sites").raise_for_status()  # which writes the log
    before, after = (
        read_rows(one.siterisk("predict", "sites", past).stdout) for one in (then, now)
    )
    assert [one["risk_score"] for one in after] == [one["risk_score"] for one in before]
    assert all(advice in one["warnings"] for one in after)
    assert advice in now.siterisk("status").stdout

    note = {"site": "A", "date": "2024-03-06", "text": "Men in a 4 m trench with no shoring"}
    with now.serve("--no-worker") as server, siterisk.Client(server.url) as client:
        assert advice in client.models()[0]["outdated"]
        assert client.predict("sites", note)["needs_review"]
    assert "version 2 is the champion" in now.siterisk("train").stderr
    assert now.status("sites")["outdated"] is None
    kept = read_rows(now.siterisk("sites", "sites").stdout)
    assert {(one["site"], one["window_start"]) for one in kept} == {
        (one["site"], one["window_start"]) for one in logged
    }
    now.siterisk("notes", "add", "sites", past)  # the same notes, now with their days
    assert now.siterisk("sites", "sites").stdout.count("\n") == len(logged) + 1
    stored = json.loads(now.siterisk("notes", "list", "sites", "--json").stdout)["count"]
    assert stored == len(
        {(one["site"], one["date"], one["text"]) for one in read_rows(past.read_text())}
    )
    found = siterisk.load("sites", now.path).predict(note)
    assert (found["risk_level"], found["warnings"]) == ("high", [])
