"""Backups between embedded and shared stores, bentos on them, and requests of every shape."""

from pathlib import Path

import psycopg

from siterisk.runtime.deployment import DATABASE
from tests.migrating import check_migration
from tests.support import Folder, accidents, read_rows

ROW = accidents(1, seed=3)[0]


def test_an_earlier_database_opens_whole(company):
    with psycopg.connect(company.stack.database_url(), autocommit=True) as server:
        server.execute("CREATE DATABASE earlier")
    check_migration(company.stack.database_url("earlier"))


def test_a_backup_of_shared_stores_opens_in_a_workspace_and_the_reverse(company, tmp_path):
    company.engineer.siterisk("backup", tmp_path / "shared.zip")
    Folder(tmp_path).siterisk("init", "laptop")
    laptop = Folder(tmp_path / "laptop")
    laptop.siterisk("restore", tmp_path / "shared.zip")
    there, here = company.engineer.status(), laptop.status()
    assert all(there[part] == here[part] for part in ("champion", "decisions", "labels", "policy"))

    Folder(tmp_path).siterisk("init", "own")
    own = Folder(tmp_path / "own")
    own.siterisk("add", "falls", "--kind", "fall-risk")
    own.siterisk("train")
    own.siterisk("keys", "create", "first", "--role", "admin")
    own.siterisk("backup", tmp_path / "own.zip")
    with psycopg.connect(company.stack.database_url(), autocommit=True) as server:
        server.execute("CREATE DATABASE moved")
    own.environment = company.stack.environment | {DATABASE: company.stack.database_url("moved")}
    own.siterisk("restore", tmp_path / "own.zip")
    own.siterisk("keys", "create", "second", "--role", "admin")  # ids go on from the restored
    assert own.status("falls")["champion"] == 1
    assert len(read_rows(own.siterisk("suggest", "falls").stdout)) == 5


def test_a_bento_takes_keys_and_feedback_from_the_shared_database(company, tmp_path):
    home = {"BENTOML_HOME": str(tmp_path / "bentoml")}
    tag = company.engineer.siterisk("build", "injury:1", "--shared", env=home).stdout.strip()
    database = {DATABASE: company.stack.database_url()}
    with Folder(tmp_path, home | database).server("bentoml", "serve", tag) as bento:
        assert bento.post("/predict", records=[ROW]).status_code == 401
        bento.http.headers["authorization"] = f"Bearer {company.key}"
        assert bento.label([ROW])["accepted"] == 1
        assert bento.post("/jobs", action="rollback").status_code == 409
    stored = read_rows(company.engineer.siterisk("labels", "export", "injury").stdout)
    assert (stored[-1]["reviewer"], stored[-1]["version"]) == ("tester", "1")


def test_text_that_postgres_cannot_hold_is_stored_or_refused(company):
    replica = company.replicas[0]
    odd = ROW | {"activity": "a\0b" * 3_000}
    assert replica.label([odd])["accepted"] == 1
    labels = [{"record": ROW, "label": "fatal", "key": "a\0"}]
    assert replica.post("/feedback", labels=labels).status_code == 422
    replica.predict(odd | {"height_m": 3})
    waiting = replica.http.get("/review?model=injury&count=200").json()["items"]
    assert any(one["record"]["activity"].startswith("a\0b") for one in waiting)


def test_schemathesis_finds_no_server_error(company, tmp_path):
    command = [
        "schemathesis",
        "--config-file",
        Path(__file__).with_name("schemathesis.toml"),
        "run",
    ]
    address, key = f"{company.replicas[1].url}/docs.json", f"Authorization: Bearer {company.key}"
    done = Folder(tmp_path).run(*command, address, "--header", key, "--max-examples", 40)
    assert "test cases" in done.stdout.lower()


def test_one_variable_alone_is_refused(company):
    half = Folder(company.engineer.path, {DATABASE: company.stack.database_url()})
    assert "Set both" in half.siterisk("status", fails=True).stderr
