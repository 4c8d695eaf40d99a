"""The feedback log as a spreadsheet and back, and the loop of a model with no file."""

import pytest
from openpyxl import load_workbook

from tests.support import Folder, accidents, read_rows, wait_for, write_rows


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
        assert run["outcome"] == "rejected" and any(
            "never displaces" in one for one in run["reasons"]
        )
    folder.siterisk("labels", "export", "injury", "-o", "log.csv")
    log = read_rows((folder / "log.csv").read_text())
    assert (log[19]["label_agree"], log[19]["agreement"]) == ("True", "True")
    assert float(log[19]["prediction_likelihood"]) == asked[0]["likelihood"]
    assert "Stored 0 labels" in folder.siterisk("labels", "import", "injury", "log.csv").stderr
