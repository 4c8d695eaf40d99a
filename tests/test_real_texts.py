"""The kinds that read text, on public records and real pretrained models."""

import pandas as pd

import siterisk
from tests.support import Folder, fit, read_rows, real_file
from training.site_risk.weeks import auc


def test_the_default_language_model_learns_real_narratives(tmp_path):
    narratives = pd.read_csv(real_file("severe_injuries.csv"))
    short = narratives[narratives.narrative.str.len() < 140]
    train = {"serve": "language-model", "language_model_layers": 2, "trials": 1}
    rows, unseen = short[:500].to_dict("records"), short[500:]
    model = fit(
        tmp_path, rows, "accident-type", {"target": "accident_type", "text": "narrative"}, train
    )
    assert (model.predict(unseen).prediction == unseen.accident_type).mean() > 0.75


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
    graded = siterisk.load("sites", folder.path).match(table[::5])
    assert (
        auc(-graded.probability_green.to_numpy(), (table.grade[::5] != "green").to_numpy()) > 0.85
    )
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

    with folder.serve("--no-worker") as server, siterisk.Client(server.url) as client:
        records = table[:300].assign(date=pd.to_datetime(table.date[:300], dayfirst=True))
        assert client.predict("sites", records).note_count.sum() == 300
        assert client.explain("sites", records).note_count.sum() == 300
        match = client.match("sites", {"text": "No guard rail"})["matches"][0]
        verdicts = ["red", {"level": "high"}, {"accident": match["id"], "relevant": True}]
        assert client.feedback("sites", records[:3], verdicts)["accepted"] == 3
    folder.siterisk("labels", "export", "sites", "-o", "log.xlsx")
    assert (
        "3 rows are stored already"
        in folder.siterisk("labels", "import", "sites", "log.xlsx").stderr
    )
