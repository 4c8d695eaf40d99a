"""The feedback log as a spreadsheet and back, and the loop of a model with no file."""

from collections import Counter

import pytest
from openpyxl import load_workbook

from serving.feedback.sheets import import_sheet, log_columns
from siterisk.store.labels.rulings import Ruling
from siterisk.tables.reading import read_table
from tests.support import Folder, accidents, read_rows, rows_of, started, wait_for, write_rows


def test_a_log_keeps_text_as_text_and_comes_back_once(workspace):
    rows = [row | {"activity": "=1+1"} for row in accidents(3, seed=4)]
    sheet = write_rows(workspace / "sheet.csv", [*rows, rows[0] | {"case": "x", "severity": ""}])
    done = workspace.siterisk("labels", "import", "injury", sheet, "--reviewer", "@a")
    assert "Stored 3 labels. 1 rows have no label." in done.stderr
    workspace.siterisk("labels", "export", "injury", "-o", "log.xlsx")
    header, first, *_ = load_workbook(workspace / "log.xlsx").active.rows
    cells = {name.value: cell for name, cell in zip(header, first, strict=True)}
    assert (cells["activity"].value, cells["activity"].data_type) == ("=1+1", "s")
    assert (cells["label"].value, cells["version"].value, cells["reviewer"].value) == (
        rows[0]["severity"],
        1,
        "@a",
    )
    assert cells["agreement"].value == (cells["prediction"].value == cells["label"].value)
    workspace.siterisk("labels", "export", "injury", "-o", "log.csv")
    for log in ("log.xlsx", "log.csv"):
        assert "Stored 0 labels" in workspace.siterisk("labels", "import", "injury", log).stderr
    faulty = write_rows(
        workspace / "faulty.csv", [rows[0] | {"case": "y"}, rows[1] | {"severity": "fatl"}]
    )
    done = workspace.siterisk("labels", "import", "injury", faulty, fails=True)
    assert "row 3" in done.stderr and "Did you mean 'fatal'" in done.stderr
    assert workspace.status()["labels"] == 3


def test_experts_take_a_model_with_no_file_to_validated_and_noise_cannot_undo_that(tmp_path):
    Folder(tmp_path).siterisk("init", "ws")
    folder = Folder(tmp_path / "ws")
    folder.siterisk("add", "injury", "--kind", "fall-risk")
    assert "unvalidated" in folder.siterisk("train").stderr
    folder.siterisk("suggest", "injury", "--count", 19, "-o", "ask.csv")
    rated = [
        row | {"expert_likelihood": min(1, float(row["likelihood"]) + 0.1)}
        for row in read_rows(folder.siterisk("predict", "injury", "ask.csv").stdout)
    ]
    folder.siterisk("labels", "import", "injury", write_rows(folder / "rated.csv", rated))
    with folder.serve() as server:
        before = server.predict(rated[0])
        asked = server.post("/suggest", options={"count": 61, "seed": 1}).json()["predictions"]
        agreed = [{"record": asked[0]["record"], "label": {"agree": True}}]
        assert (
            server.ended(server.post("/feedback", labels=agreed).json()["retraining"])["outcome"]
            == "promoted"
        )
        wait_for(lambda: server.predict(rated[0])["version"] == 2)
        after = server.predict(rated[0])
        assert before["unvalidated"] and "unvalidated" not in after
        assert after["likelihood"] == pytest.approx(before["likelihood"] + 0.1, abs=0.03)
        flipped = [
            {
                "record": one["record"],
                "label": {key: 1 - one[key] for key in ("likelihood", "severity")},
            }
            for one in asked[1:]
        ]
        run = server.ended(server.post("/feedback", labels=flipped).json()["retraining"])
        assert (run["outcome"], run["version"]) == ("unchanged", 2)
        run = server.ended(
            server.post("/labels/release", reviewer="anonymous").json()["retraining"]
        )
        assert run["outcome"] == "rejected" and "never displaces" in " ".join(run["reasons"])
    folder.siterisk("labels", "export", "injury", "-o", "log.csv")
    log = read_rows((folder / "log.csv").read_text())
    assert (log[19]["label_agree"], log[19]["agreement"]) == ("True", "True")
    assert float(log[19]["prediction_likelihood"]) == asked[0]["likelihood"]
    assert "Stored 0 labels" in folder.siterisk("labels", "import", "injury", "log.csv").stderr


@pytest.fixture(
    scope="module", params=[{"id": "case"}, {"ignore": ["case", "height_m", "experience_years"]}]
)
def first(request, tmp_path_factory):
    """With ids, and without them where many accidents share their factors."""
    return started(tmp_path_factory.mktemp("sheets"), accidents(300), **request.param)


def imported(loop, rows, reviewer="a"):
    sheet = read_table(write_rows(loop.workspace.root / "sheet.csv", rows))
    return import_sheet(loop.stores, loop.model(), sheet, reviewer)[0]


def test_a_sheet_can_come_again_corrected_longer_or_as_it_first_was(first, tmp_path):
    loop, rows = (
        first.fork(tmp_path),
        [row | {"severity": "first aid"} for row in accidents(90, seed=2)],
    )
    corrected = [row | {"severity": "fatal"} for row in rows[:5]] + rows[5:60]

    def standing():
        return Counter(one["label"] for one in loop.stores.labels.standing("injury"))

    assert [imported(loop, one) for one in (rows[:60], rows[:60][::-1], corrected)] == [60, 0, 5]
    assert standing() == {"first aid": 55, "fatal": 5}
    assert imported(loop, rows[:60]) == 5 and standing() == {"first aid": 60}
    assert [imported(loop, rows[:end]) for end in (61, 63, 90)] == [1, 2, 27]
    assert loop.stores.taken_labels.waiting("injury") == 90


def test_next_weeks_sheet_brings_other_accidents_whatever_their_factors(first, tmp_path):
    loop = first.fork(tmp_path)
    assert [imported(loop, accidents(60, seed)) for seed in range(1, 21)] == [60] * 20
    assert len(loop.stores.labels.standing("injury")) == 1_200


def test_sheets_go_in_and_out_by_route(workspace):
    content = write_rows(workspace / "sheet.csv", accidents(7, seed=4)).read_bytes()
    with workspace.serve("--no-worker") as server:

        def sent(name, content):
            headers = {"content-type": "application/octet-stream"}
            upload = server.http.post(f"/uploads?name={name}", content=content, headers=headers)
            return server.post("/labels/import", upload=upload.json()["id"]).json()["accepted"]

        assert sent("sheet.csv", content) == 7
        assert sent("log.xlsx", server.http.get("/labels/export?model=injury").content) == 0
        assert server.post("/labels/erase", ids=[8]).status_code == 404
        assert server.post("/labels/erase", ids=[7]).json()["labels"] == 1
        latest, *_ = server.http.get("/labels?model=injury").json()["labels"]
        assert (latest["state"], latest["record"]) == ("erased", {})


@pytest.mark.parametrize("size", [3, 30])
def test_a_sheet_brings_back_nothing_that_was_withdrawn(first, tmp_path, size):
    loop, rows = first.fork(tmp_path), accidents(size + 1, seed=2)
    store, ruling = loop.stores.labels, Ruling("injury", "retract", "admin")
    imported(loop, rows[:-1])
    store.retract(ruling, [1])
    store.erase(ruling, 2, same_record_too=False)
    assert imported(loop, rows) == 1 and len(store.standing("injury")) == size - 1
    rows[2] = rows[2] | {"severity": "fatal" if rows[2]["severity"] != "fatal" else "first aid"}
    assert imported(loop, rows) == 1 and len(store.standing("injury")) == size - 1


def test_an_exported_log_can_be_edited_and_put_back(first, tmp_path):
    loop = first.fork(tmp_path)
    imported(loop, [accidents(1, seed=2)[0] | {"severity": "fatal"}])
    log = rows_of(log_columns(loop.stores.labels.history("injury")))
    for label in ("first aid", "fatal"):
        assert imported(loop, [log[0] | {"label": label}]) == 1
        assert [one["label"] for one in loop.stores.labels.standing("injury")] == [label]
    assert imported(loop, rows_of(log_columns(loop.stores.labels.history("injury")))) == 0
