"""The manual's examples run, and its settings are the real ones."""

import re
import sys

import pandas as pd
import pytest

from pipelines.cli import main
from siterisk.kinds import KINDS
from tests.support import GIT_IDENTITY, ROOT, Folder, accidents, read_rows, rows_of, write_rows
from tests.tiny_models import tiny_model
from training.kinds.accident_type.sample import simulated_narratives
from training.kinds.site_forecast.sample import simulated_log
from training.kinds.site_risk.sample import simulated_sites


def test_the_tutorial_runs_as_written(tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text().partition("## Train")[2]
    write_rows(tmp_path / "accidents.csv", accidents(300))
    write_rows(tmp_path / "new_cases.csv", accidents(20, seed=1))
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.S))
    Folder(tmp_path).run("sh", "-ec", commands, env=GIT_IDENTITY)
    folder = Folder(tmp_path / "ws")
    assert len(read_rows((folder / "answers.csv").read_text())) == 20
    (script,) = re.findall(r"```python\n(.*?)```", text, re.S)
    with folder.serve("--no-worker") as server:
        done = folder.run(sys.executable, "-c", script.replace("http://127.0.0.1:3000", server.url))
    assert "'retraining': 'injury-1'" in done.stdout


def blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def follow(folder, block, **train):
    """Line by line, so that a model can get a small budget once it is added."""
    for line in block.splitlines():
        folder.run("sh", "-ec", line, env=GIT_IDENTITY)
        if line.startswith("siterisk add"):
            folder.set("train", line.split()[2], **train)


@pytest.fixture
def empty(tmp_path):
    Folder(tmp_path).siterisk("init", "ws")
    return Folder(tmp_path / "ws")


def test_the_graph_page(empty):
    rows = [row | {"Project Type": row.pop("project_type")} for row in accidents(100)]
    write_rows(empty / "accidents.csv", rows)
    follow(empty, *blocks("severity-graph.md"), trials=1)
    assert "Project Type" in (empty / "params.yaml").read_text()


def test_the_accident_type_page(empty):
    for name, rows in (("accidents.csv", 200), ("new.csv", 3)):
        write_rows(empty / name, rows_of(simulated_narratives(rows).columns))
    follow(empty, *blocks("accident-type.md"), contenders=["svm"], trials=1)
    assert "Row 4" in (empty / "words.html").read_text()


def test_the_site_risk_page(empty, tmp_path):
    sample = simulated_sites(100)
    notes = rows_of(sample.attached["notes"])
    for name, rows in {"accidents": rows_of(sample.columns), "past": notes, "notes": notes}.items():
        write_rows(empty / f"{name}.csv", rows)
    texts = sample.columns["narrative"] + [row["text"] for row in notes]
    encoder = tiny_model(tmp_path / "encoder", "bert", texts)
    follow(empty, "".join(blocks("site-risk.md") + blocks("notes.md")), trials=0, encoder=encoder)
    assert notes[0]["site"] in (empty / "week.html").read_text()


def test_the_site_forecast_page(empty):
    write_rows(empty / "accident_log.csv", rows_of(simulated_log().columns))
    follow(empty, *blocks("site-forecast.md"))
    assert len(read_rows((empty / "next_week.csv").read_text())) > 20


def test_the_fall_risk_page(empty):
    (block,) = blocks("fall-risk.md")
    before, mark, after = block.partition("siterisk labels import")
    follow(empty, before, trials=1)
    sheet = pd.read_excel(empty / "ask.xlsx", engine="calamine")
    rating = 1 - sheet.iloc[:, 16:20].mean(axis=1)  # simulated, from the barriers alone
    sheet.assign(expert_likelihood=rating, expert_severity=rating).to_excel(
        empty / "ask.xlsx", index=False
    )
    follow(empty, mark + after)
    assert [one["lineage"]["label_count"] for one in empty.status("fall")["versions"]] == [0, 20]


def test_the_pages_that_start_from_a_trained_model(workspace, tmp_path):
    write_rows(workspace / "hazards.xlsx", [row | {"likelihood": "rare"} for row in accidents(5)])
    write_rows(workspace / "reviewed.xlsx", accidents(5, seed=1))
    dvc, mlflow = blocks("workspace.md")
    backup = blocks("deployment.md")[-1].splitlines()
    script = [*blocks("severity.md"), *blocks("access.md"), dvc.replace("=60", "=3"), mlflow]
    script += blocks("labels.md")
    workspace.run("sh", "-ec", "".join([*script, backup[0]]), env=GIT_IDENTITY)
    assert len(workspace.status()["versions"]) == 2 and (workspace / "register.xlsx").exists()
    Folder(tmp_path).run("git", "clone", workspace.path, "clone")
    assert "2 versions" in Folder(tmp_path / "clone").run("sh", "-ec", backup[1]).stderr


def test_the_manual_names_every_command_and_links_to_what_exists():
    commands = (ROOT / "docs/api.md").read_text()
    assert [one for one in main.commands if not re.search(f"`{one}\\b", commands)] == ["stage"]
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert heading in [
                    re.sub(r"[^\w-]", "", one.lower().replace(" ", "-")) for one in titles
                ]


def test_the_manual_names_every_setting_and_no_other():
    manual = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    settings = {
        f"{section}.{key}"
        for kind in KINDS.values()
        for section in ("data", "train", "policy")
        for key in kind.settings_type().model_fields[section].annotation.model_fields
    }
    assert set(re.findall(r"`((?:data|train|policy)\.\w+)`", manual)) == settings
