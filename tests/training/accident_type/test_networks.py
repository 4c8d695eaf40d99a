"""The fine-tuned contenders, on tiny real transformers."""

import json
import shutil
import sys

import numpy as np
import pytest
import torch

import siterisk
from siterisk.kinds.accident_type.members import open_scorer, score_records
from siterisk.kinds.accident_type.reading import Reading
from siterisk.kinds.accident_type.settings import NarrativeTraining
from siterisk.tables.table import Table
from tests.support import Folder
from tests.training.accident_type.conftest import ROWS, SAMPLE, fit_types
from training.kinds.accident_type import gradient_descent, neural
from training.kinds.accident_type.contenders import new_learner
from training.kinds.accident_type.corpus import Corpus
from training.kinds.accident_type.learner import Watch
from training.search.spaces import starting_params

pytestmark = pytest.mark.xdist_group("networks")
QUIET = "The crew held a short meeting in the yard and then checked the list of tasks. "


@pytest.fixture(scope="module", autouse=True)
def few_steps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neural, "_STEPS", 100)
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        yield
        torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def settings(bases):
    names = {"language_model": bases["llama"], "encoder": bases["bert"]}
    return names | {"trials": 2, "serve": "blend", "contenders": ["language-model", "encoder"]}


@pytest.fixture(scope="module")
def blend(tmp_path_factory, settings):
    return fit_types(tmp_path_factory.mktemp("blend"), train=settings)


def report_of(model, name):
    return json.loads((model.predictor.bundle.folder.parent / "report" / name).read_text())


def learner_on(name, base, rows=120):
    texts, labels = SAMPLE.columns["narrative"][:rows], SAMPLE.columns["accident_type"][:rows]
    texts[0] = QUIET * 40 + texts[0]  # more windows than are learned from at once
    reading = Reading(text="text", context=[], outcome_cues=[], passage_words=70)
    truth = np.unique(labels, return_inverse=True)[1]
    corpus = Corpus.of(reading, [Table({"text": texts}, rows)], truth, np.ones(rows), 6)
    return new_learner(name, corpus, NarrativeTraining(), base, None)


def test_the_blend_is_tuned_and_learns(blend):
    assert report_of(blend, "metrics.json")["accuracy"]["value"] > 0.85
    trials = report_of(blend, "training.json")["trials"]
    assert [trial["contender"] for trial in trials] == ["encoder"] * 2 + ["language-model"] * 2
    assert trials[0]["params"] != trials[1]["params"]


@pytest.mark.parametrize(
    ("name", "family"),
    [("language-model", "llama"), ("language-model", "gpt2"), ("encoder", "bert"), ("cnn", None)],
)
def test_the_exported_network_scores_as_the_trained_one(name, family, bases, tmp_path):
    learner, rows = learner_on(name, bases.get(family)), np.arange(40)
    learner.fit(starting_params(learner.space()), np.arange(120), Watch(600))
    trained = learner.scores(rows)
    learner.export(tmp_path)
    exported = score_records(open_scorer(tmp_path, name), learner.corpus.records[:40])
    assert trained.std() > 0.5
    assert exported == pytest.approx(trained, abs=0.1 * trained.std())


def test_a_fit_that_was_cut_short_resumes_to_the_same_weights(bases, tmp_path, monkeypatch):
    monkeypatch.setattr(gradient_descent, "CHECKPOINT_SECONDS", 0)
    learner, rows, epochs = learner_on("encoder", bases["bert"], 48), np.arange(48), []
    params, checkpoint = starting_params(learner.space()), tmp_path / "checkpoint.safetensors"
    learner.fit(params, rows, Watch(600))
    unbroken = learner.scores(rows)
    assert not learner.fit(params, rows, Watch(600, checkpoint, is_hopeless=lambda: True))
    assert checkpoint.exists()
    learner.fit(params, rows, Watch(600, checkpoint))
    assert np.array_equal(learner.scores(rows), unbroken)
    # The last checkpoint is past the first epoch, so that is never reached again.
    learner.fit(params, rows, Watch(600, checkpoint, lambda: epochs.append(1)))
    assert not epochs


def test_a_time_limit_ends_a_fit_and_is_admitted(bases):
    learner = learner_on("encoder", bases["bert"])
    assert learner.fit(starting_params(learner.space()), np.arange(120), Watch(1e-6))
    assert learner.hurried


def test_it_serves_offline_without_torch_and_alike_in_any_batch(blend, tmp_path):
    shutil.copytree(blend.predictor.bundle.folder, tmp_path / "elsewhere")
    script = (
        "import json, sys, siterisk\n"
        "answers = siterisk.load('elsewhere').predict(json.loads(sys.argv[1]))\n"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)\n"
        "print(json.dumps(answers))"
    )
    done = Folder(tmp_path).run(sys.executable, "-c", script, json.dumps(ROWS[:40]))
    for row, answer in zip(ROWS, json.loads(done.stdout), strict=False):
        assert blend.predict(row)["probabilities"] == pytest.approx(
            answer["probabilities"], abs=2e-6
        )


def test_saliency_equals_the_naive_loop(blend):
    text = "  A fitter was crossing\tthe yard, and fell through an opening. " + QUIET * 4
    answer = blend.explain({"narrative": text})
    name, words = answer["prediction"], answer["explanation"]["words"]
    assert [text[one["start"] : one["end"]] for one in words] == text.split()
    for at, word in enumerate(words):
        without = " ".join(text.split()[:at] + text.split()[at + 1 :])
        ratio = (
            blend.predict({"narrative": without})["probabilities"][name]
            / answer["probabilities"][name]
        )
        assert word["importance"] == pytest.approx(1 - ratio, abs=1e-4)
    assert max(one["importance"] for one in words) > 0.05


def test_retraining_goes_on_from_the_champion_and_can_unlearn(blend, settings, tmp_path):
    texts = [
        f"{row['narrative'].split(' was ')[0]} was greasing a ladder near the truck {at}"
        for at, row in enumerate(ROWS[:20])
    ]
    labels = [{"record": {"narrative": text}, "label": "cut", "reviewer": "a"} for text in texts]

    def loss(model):
        return model.predictor.losses(Table({"narrative": texts}, 20), ["cut"] * 20).mean()

    taught = fit_types(tmp_path / "a", train=settings, labels=labels, parent=blend.predictor.bundle)
    account = report_of(taught, "training.json")
    assert not account["trials"] and loss(taught) < loss(blend) / 2
    before, after = (report_of(one, "metrics.json")["accuracy"]["value"] for one in (blend, taught))
    assert after >= before - 0.02
    withdrawn = fit_types(tmp_path / "b", train=settings, parent=taught.predictor.bundle)
    assert loss(withdrawn) == pytest.approx(loss(blend), abs=0.01)


def test_a_base_model_that_is_not_there_gets_a_remedy(tmp_path):
    train = {"contenders": ["encoder"], "encoder": str(tmp_path / "missing")}
    with pytest.raises(siterisk.SiteriskError, match=r"does not load.*train\.encoder"):
        fit_types(tmp_path, train=train)
