"""The gate's rules, on real models."""

import shutil
from dataclasses import dataclass

import pandas as pd
import pytest

from pipelines.release.gate import judge
from siterisk.kinds import model_settings
from siterisk.model import load
from siterisk.predictor import Predictor
from siterisk.registry import open_registry
from siterisk.registry.versions import Version
from siterisk.settings import Policy
from siterisk.store.decisions import Action
from siterisk.workspace import Workspace
from tests.support import accidents, write_rows
from training.bundling import train_bundle
from training.contract import Training
from training.data.preparation import Prepared, prepare
from training.kinds.severity.sample import LEVELS

ROWS = accidents(3_000)
LAX = Policy(tolerance=10, gravest_tolerance=10)


@dataclass
class Candidate:
    version: Version
    prepared: Prepared
    training: Training

    def meets(self, *rivals, policy=None):
        versions = [rival.version for rival in rivals]
        champion = versions[0] if versions else None
        return judge(
            self.version, self.prepared, self.training, champion, versions, policy or Policy()
        )


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    def make(number, rows=ROWS, verdicts=(), **data):
        folder = tmp_path_factory.mktemp("version")
        entry = {"kind": "severity", "data": {"target": "severity", "id": "case"} | data}
        settings = model_settings(entry | {"train": {"trials": 1}}, "settings")
        labels = [{"record": row, "label": label, "reviewer": "a"} for row, label in verdicts]
        prepared = prepare(write_rows(folder / "a.csv", rows), settings, labels)
        hashes = dict.fromkeys(["data_hash", "settings_hash", "labels_hash", "bundle_hash"], "")
        version = Version(
            "m",
            number,
            "",
            (folder / "model").as_uri(),
            hashes | {"label_count": len(labels), "settings_hash": str(data)},
            open_registry(Workspace(folder)),
        )
        setup = prepared.setup(version.bundle, folder / "study")
        train_bundle("m", settings, prepared, setup, folder / "report")
        training = Training.model_validate_json((folder / "report/training.json").read_bytes())
        return Candidate(version, prepared, training)

    return make


@pytest.fixture(scope="module")
def champion(make):
    return make(1)


def test_noise_does_not_beat_the_trivial_answer(make):
    noise = [row | {"severity": one["severity"]} for row, one in zip(ROWS, ROWS[::-1], strict=True)]
    candidate = make(1, noise)
    assert "Does not clearly beat" in candidate.meets().failures[0]
    forced = load(candidate.version.bundle)
    assert forced.predict(ROWS[0])["unvalidated"]
    assert forced.predict(pd.DataFrame(ROWS[:2])).unvalidated.all()


def test_a_bundle_that_does_not_reload_is_rejected_and_cannot_block_another(make, champion):
    broken = make(2, ROWS[:300])
    shutil.rmtree(broken.version.bundle)
    assert "does not reload" in broken.meets().failures[0]
    assert champion.meets(broken).action is Action.PROMOTED


def test_small_losses_cannot_add_up(make, champion):
    worse = make(2, ignore=["height_m"])
    verdict = worse.meets(champion, policy=LAX)
    assert verdict.action is Action.PROMOTED and 1 in verdict.evidence["best_versions"]
    assert worse.meets(worse).action is Action.PROMOTED
    assert "Worse than an earlier champion (version 1)" in worse.meets(worse, champion).failures[0]


def test_missing_the_gravest_class_is_enough_and_so_is_crying_wolf(make, champion):
    softened = [(row, "lost time") for row in ROWS if row["severity"] == "fatal"]
    wolves = [(row, "fatal") for row in accidents(400, seed=1)]
    soft = make(2, verdicts=softened[: len(softened) * 3 // 4])
    assert "gravest class" in soft.meets(champion, policy=Policy(tolerance=1)).failures[0]
    wolf = make(2, verdicts=wolves)
    assert wolf.meets(champion).action is Action.REJECTED
    assert champion.meets(wolf).action is Action.PROMOTED


def test_labels_of_the_holdout_are_evidence_too(make, champion):
    taught = [(row | {"activity": "tunnelling"}, "fatal") for row in accidents(100, seed=1)]
    verdict = make(2, verdicts=taught).meets(champion)
    assert verdict.action is Action.PROMOTED
    filed, pooled = verdict.evidence["comparisons"][1::2]
    assert pooled["on"] == "data rows and labels" and 5 < pooled["rows"] - filed["rows"] < 30
    assert pooled["loss"] < pooled["other_loss"]


def test_a_champion_that_misbehaves_is_no_rival(make, champion, monkeypatch):
    worse = make(2, ignore=["activity"])
    assert worse.meets(champion).action is Action.REJECTED
    faults = lambda self: ["It is odd."] * ("activity" in self.schema.names)  # noqa: E731
    monkeypatch.setattr(Predictor, "misbehaviour", faults)
    assert worse.meets(champion).action is Action.PROMOTED


def test_flipping_every_row_by_id_cannot_move_the_yardstick(make, champion):
    flipped = [(row, LEVELS[3 - LEVELS.index(row["severity"])]) for row in ROWS]
    assert make(2, verdicts=flipped).meets(champion).action is Action.REJECTED


def test_rows_that_the_champion_trained_on_are_not_compared(make, champion):
    comparison = make(2, id=None).meets(champion).evidence["comparisons"][1]
    assert comparison["on"] == "data rows" and 30 < comparison["rows"] < 110


def test_what_cannot_be_compared_waits_for_a_person(make, champion):
    two = [row | {"severity": "low" if row["severity"] == "first aid" else "high"} for row in ROWS]
    verdict = make(2, two).meets(champion)
    assert verdict.action is Action.AWAITING_APPROVAL and "Cannot be compared" in verdict.reasons[0]
