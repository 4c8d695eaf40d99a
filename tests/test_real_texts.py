"""The kinds that read text, on public records and real pretrained models."""

import io

import pandas as pd

import siterisk
from tests.support import ROOT, Folder, fit, read_rows, real_file
from training.kinds.site_risk.weeks import auc


def test_the_default_language_model_learns_real_narratives(tmp_path):
    narratives = pd.read_csv(real_file("severe_injuries.csv"))
    short = narratives[narratives.narrative.str.len() < 140]
    train = {"serve": "language-model", "language_model_layers": 2, "trials": 1}
    rows, unseen = short[:500].to_dict("records"), short[500:]
    model = fit(
        tmp_path, rows, "accident-type", {"target": "accident_type", "text": "narrative"}, train
    )
    assert (model.predict(unseen).prediction == unseen.accident_type).mean() > 0.75


def assert_finds_grave_notes(by_row):
    labels = pd.read_csv(ROOT / "benchmarks/site_note_labels.csv")
    labels = labels[(labels["first"] == labels.second) & (labels.part == "tuning")]
    found, truth = by_row.loc[labels.row - 1], labels["first"].to_numpy()
    hazards = truth != "safe"
    assert auc(found.probability_red.to_numpy()[hazards], truth[hazards] == "grave") > 0.86
    assert auc(-found.probability_green.to_numpy(), hazards) > 0.92
    is_quiet = ((found.risk_level == "low") & ~found.needs_review).to_numpy()
    assert is_quiet[truth == "grave"].mean() < 0.13 and is_quiet[truth == "lesser"].mean() > 0.6


def test_real_notes_from_the_command_line_to_the_service(tmp_path):
    notes, accidents = (
        real_file("site_observations.csv"),
        pd.read_csv(real_file("severe_injuries.csv")),
    )
    Folder(tmp_path).siterisk("init", "ws")
    folder = Folder(tmp_path / "ws")
    accidents[:600].to_csv(folder / "accidents.csv", index=False)
    roles = ["--kind", "site-risk", "--text", "narrative", "--target", "accident_type"]
    folder.siterisk("add", "sites", "accidents.csv", *roles)
    folder.set("train", "sites", trials=1)
    assert "serves the fine-tuned encoder" in folder.siterisk("train").stderr

    windows = read_rows(folder.siterisk("predict", "sites", notes).stdout)
    assert sum(int(one["note_count"]) for one in windows) == 5_136
    assert {"uninspected", "low", "high"} <= {one["risk_level"] for one in windows}
    table = pd.read_csv(notes)
    table[["text", "topic"]].to_csv(folder / "undated.csv", index_label="row")
    ranked = pd.read_csv(io.StringIO(folder.siterisk("predict", "sites", "undated.csv").stdout))
    assert list(ranked["rank"]) == list(range(1, 5_137)) and "topic" in ranked
    assert_finds_grave_notes(ranked.set_index("row").sort_index())
    faults = real_file("../faults/grave_notes.csv")
    weeks = read_rows(folder.siterisk("predict", "sites", faults).stdout)
    levels = {one["site"]: one["risk_level"] for one in weeks}
    for one in pd.read_csv(faults).itertuples():
        assert levels[one.site] == ("high" if one.expected == "grave" else "low"), one.text
    found = read_rows(
        folder.siterisk("match", "sites", "Trailing cables across the walkway").stdout
    )
    assert pd.Series(one["accident_type"] for one in found).mode()[0] == "trip"

    renamed = (
        table[:300]
        .rename(columns={"text": "Remark"})
        .assign(Remark=lambda own: own.Remark + " <script>")
    )
    renamed.to_csv(folder / "new.csv", index=False)
    folder.siterisk("predict", "sites", "new.csv", "--text", "remark", "-o", "week.html")
    page = (folder / "week.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page

    assert (
        "stored already"
        in folder.siterisk("notes", "add", "sites", "new.csv", "--text", "remark").stderr
    )
    assert folder.siterisk("backup", "all.zip").stderr.count(" notes, ") == 1

    with folder.serve("--no-worker") as server, siterisk.Client(server.url) as client:
        before = server.http.get("/sites?model=sites").json()
        records = table[:300].assign(date=pd.to_datetime(table.date[:300], dayfirst=True))
        assert client.predict("sites", records).note_count.sum() == 300
        assert client.explain("sites", records).note_count.sum() == 300
        undated = client.predict("sites", table[["text"]][:300])
        assert sorted(undated["rank"]) == list(range(1, 301))
        assert server.http.get("/sites?model=sites").json() == before  # asking changed nothing
        one = {"site": "New", "date": before["as_of"], "text": "No guard rail at the roof edge"}
        assert [client.add_notes("sites", one)["new"] for _ in "ab"] == [1, 0]
        windows = server.http.get("/windows?model=sites").json()["windows"]
        assert {week["site"]: week["risk_level"] for week in windows}["New"] == "high"
        for form in ("html", "xlsx"):
            server.http.get(f"/sites/report?model=sites&format={form}").raise_for_status()
        match = client.match("sites", {"text": "No guard rail"})["matches"][0]
        verdicts = ["red", {"level": "high"}, {"accident": match["id"], "relevant": True}]
        assert client.feedback("sites", records[:3], verdicts)["accepted"] == 3
        label = {"record": one, "label": "red"}
        server.post("/feedback", model="sites", labels=[label]).raise_for_status()
        server.post("/labels/erase", model="sites", ids=[4]).raise_for_status()
        assert one["text"] not in server.http.get("/windows?model=sites").text
    folder.siterisk("labels", "export", "sites", "-o", "log.xlsx")
    assert (
        "3 rows are stored already"
        in folder.siterisk("labels", "import", "sites", "log.xlsx").stderr
    )
