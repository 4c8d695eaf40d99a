import pytest
from dvc.utils.hydra import apply_overrides

from siterisk import SiteriskError
from siterisk.kinds import model_settings
from siterisk.workspace import Workspace
from siterisk.workspace.params import read_models, write_model

ENTRY = "models:\n  injury:\n    kind: severity\n    data:\n      target: harm  # ours\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            ENTRY + "    train: {trails: 3}",
            r"injury\.train: unknown key 'trails'. Did you mean 'trials'",
        ),
        (ENTRY + "    train: {trials: many}", r"train\.trials: Input should be a valid integer"),
        (ENTRY.replace("severity", "severty"), "Did you mean 'severity'"),
        (ENTRY.replace("injury", "in.jury"), "cannot name a model"),
        ("modles: {}", "Did you mean 'models'"),
        ("models: [", "not valid YAML"),
    ],
)
def test_a_fault_is_named_with_its_remedy(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(SiteriskError, match=message):
        read_models(Workspace(tmp_path))


def test_writing_keeps_comments_and_adds_every_key(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.params.write_text(ENTRY)
    settings = read_models(workspace)["injury"]
    settings.data.ignore = ["null", "a: b", "007", "重伤"]
    write_model(workspace, "injury", settings)
    text = workspace.params.read_text("utf-8")
    assert "# ours" in text and "retrain_after: 20" in text and "# Optuna trials." in text
    assert read_models(workspace) == {"injury": settings}


def test_the_file_survives_dvc_s_experiments_and_our_own_edits(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.params.write_text("models: {}")
    settings = model_settings({"kind": "severity", "data": {"target": "harm"}}, "settings")
    write_model(workspace, "injury", settings)
    assert "# ignore: Columns that are never inputs." in workspace.params.read_text()
    for key in ("data.ignore", "data.keep", "train.contenders"):
        for value in ("[logistic,svm]", "[]", "[svm]"):
            apply_overrides(workspace.params, [f"models.injury.{key}={value}"])
    assert read_models(workspace)["injury"].data.ignore == ["svm"]
    write_model(workspace, "injury", settings)
    assert read_models(workspace) == {"injury": settings}
