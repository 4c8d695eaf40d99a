"""Keys and roles, on a real service."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect, sync_playwright

import siterisk
from tests.support import Folder, accidents, launch_browser, read_rows, wait_for

pytestmark = pytest.mark.xdist_group("access")
CALLERS = ["nobody", "client", "expert", "admin"]
ROUTES = {
    "nobody": "GET readyz, GET livez, GET healthz, GET ui, GET ui/app.js, "
    "GET session, POST session",
    "client": "POST predict, POST explain, POST assess, POST match, POST suggest, GET models, "
    "GET metrics, GET docs.json, GET ",
    "expert": "POST feedback, POST uploads, GET register, GET review, GET windows, GET status, "
    "GET report, GET retraining, GET jobs, GET labels, GET labels/export, "
    "GET notes, POST notes, POST notes/remove, POST notes/correct, GET sites, GET sites/week, "
    "GET sites/report, POST sites/rename, POST sites/close",
    "admin": "POST jobs, POST /jobs/, PUT jobs, GET anything-else, POST labels/retract, "
    "POST notes/erase, "
    "POST labels/erase, POST labels/set-aside, POST labels/release, POST labels/import",
}
LEAST = {
    tuple(one.split(" ")): role for role, routes in ROUTES.items() for one in routes.split(", ")
}


def new_key(folder, name, role, *options):
    return folder.siterisk("keys", "create", name, "--role", role, *options).stdout.strip()


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def guarded(trained, tmp_path_factory):
    folder = Folder(shutil.copytree(trained.path, tmp_path_factory.mktemp("access") / "ws"))
    keys = {role: new_key(folder, f"the {role}", role) for role in CALLERS[1:]} | {
        "nobody": "sr_wrong"
    }
    with folder.serve("--no-worker") as server:
        yield folder, server, keys


def test_every_route_admits_its_role_and_those_above(guarded):
    _, server, keys = guarded
    described = server.http.get("/docs.json", headers=bearer(keys["client"])).json()["paths"]
    assert {
        (method.upper(), path[1:]) for path, methods in described.items() for method in methods
    } <= set(LEAST)
    for (method, path), least in LEAST.items():
        for caller in CALLERS:
            status = server.http.request(
                method, f"{server.url}/{path}", json={}, headers=bearer(keys[caller])
            ).status_code
            if CALLERS.index(caller) < CALLERS.index(least):
                assert status == (401 if caller == "nobody" else 403), (path, caller)
            else:
                assert status not in (401, 403) and status < 500, (path, caller)
    assert server.post("/predict").status_code == 401


def test_the_key_names_the_reviewer_and_is_not_stored(guarded):
    folder, server, keys = guarded
    (row,) = accidents(1)
    with siterisk.Client(server.url, key=keys["expert"]) as client:
        client.feedback("injury", row, ["fatal"], reviewer="someone else")
    assert (
        read_rows(folder.siterisk("labels", "export", "injury").stdout)[0]["reviewer"]
        == "the expert"
    )
    stored = b"".join(path.read_bytes() for path in folder.path.glob(".siterisk/*.db*"))
    assert keys["expert"].encode() not in stored
    assert keys["expert"] not in folder.siterisk("keys", "list").stdout


def test_a_key_keeps_to_its_rate_and_ends_when_revoked(guarded):
    folder, server, keys = guarded
    slow = bearer(new_key(folder, "slow", "client", "--rate", 2))
    wait_for(lambda: server.http.get("/models", headers=slow).is_success)
    replies = [server.http.get("/models", headers=slow) for _ in range(20)]
    assert replies[-1].status_code == 429 and replies[-1].headers["retry-after"] == "1"
    assert server.http.get("/models", headers=bearer(keys["client"])).is_success
    folder.siterisk("keys", "revoke", "slow")
    wait_for(lambda: server.http.get("/models", headers=slow).status_code == 401)


def test_with_keys_any_host_name_is_served_but_no_foreign_page(guarded):
    _, server, keys = guarded
    headers = bearer(keys["client"]) | {"host": "safety.test"}
    assert server.http.get(
        "/models", headers=headers | {"origin": "https://safety.test"}
    ).is_success
    assert (
        server.http.get("/models", headers=headers | {"origin": "https://other.test"}).status_code
        == 403
    )


def test_overload_is_refused_and_the_rest_is_answered(guarded):
    _, server, keys = guarded
    body = {"model": "injury", "records": accidents(20), "log": False}
    with ThreadPoolExecutor(90) as threads:
        replies = threads.map(
            lambda _: server.http.post("/explain", json=body, headers=bearer(keys["admin"])),
            range(90),
        )
        assert {reply.status_code for reply in replies} == {200, 503}


def test_revoking_the_last_key_opens_nothing(workspace):
    with workspace.serve("--no-worker") as server:
        assert server.http.get("/models").is_success
        new_key(workspace, "only", "admin")
        workspace.siterisk("keys", "revoke", "only")
        wait_for(lambda: server.http.get("/models").status_code == 401)
    assert "keys create" in workspace.siterisk("serve", "--host", "0.0.0.0", fails=True).stderr


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_dashboard_signs_in_and_out(guarded):
    _, server, keys = guarded
    with sync_playwright() as playwright, launch_browser(playwright) as browser:
        page = browser.new_page()
        page.goto(f"{server.url}/ui/#models")
        for key, then in (("sr_wrong", "not valid"), (keys["expert"], "Version 1 is in use")):
            page.get_by_label("Your key").fill(key)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_text(then)).to_be_visible(timeout=60_000)
        assert page.evaluate("document.cookie") == ""
        page.get_by_role("button", name="Learn from the labels now").click()
        expect(page.get_by_role("alert")).to_contain_text("needs the role admin")
        page.get_by_role("button", name="Sign out the expert").click()
        expect(page.get_by_label("Your key")).to_be_visible()
