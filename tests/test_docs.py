"""The manual's examples run, and its settings are the real ones."""

import re
import sys

from siterisk.kinds import KINDS
from tests.support import GIT_IDENTITY, ROOT, Folder, accidents, read_rows, write_rows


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


def test_the_manual_names_every_setting_and_no_other():
    manual = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    settings = {
        f"{section}.{key}"
        for kind in KINDS.values()
        for section in ("data", "train", "policy")
        for key in kind.settings_type().model_fields[section].annotation.model_fields
    }
    assert set(re.findall(r"`((?:data|train|policy)\.\w+)`", manual)) == settings
