import json

import numpy as np
import pytest

from siterisk import SiteriskError
from siterisk.kinds import model_settings
from siterisk.kinds.severity.scorers import open_scorer
from siterisk.kinds.severity.settings import BlendTraining
from tests.support import QUICK, accidents, fit, write_rows
from training.contract import trainer_for
from training.data.preparation import prepare
from training.kinds.severity import fitting
from training.kinds.severity.contenders import CONTENDERS, opening_proposals, wanted_contenders
from training.kinds.severity.fitting import fit_contender
from training.search.spaces import starting_params


@pytest.fixture(scope="module", params=[2, 4], ids=["two levels", "four levels"])
def table(request, tmp_path_factory):
    rows = accidents(500)
    if request.param == 2:
        rows = [
            row | {"severity": "low" if row["severity"] == "first aid" else "high"} for row in rows
        ]
    settings = model_settings({"kind": "severity", "data": {"target": "severity"}}, "settings")
    prepared = prepare(write_rows(tmp_path_factory.mktemp("table") / "a.csv", rows), settings, [])
    return trainer_for(settings).accidents(prepared.rows, prepared.data)


@pytest.mark.parametrize(
    "options", [{}, {"balance": True, "components": 16}], ids=["plain", "options"]
)
@pytest.mark.parametrize("name", CONTENDERS)
def test_each_learns_and_exports_to_the_same_outputs(table, name, options, tmp_path):
    params = starting_params(CONTENDERS[name].space(400)) | options
    fitted, new = fit_contender(name, params, table, np.arange(400), seed=0), table.encoded[400:]
    exported = open_scorer(fitted.save(tmp_path, name, new[:1]), fitted.gives_shares)(new.dense())
    np.testing.assert_allclose(exported, fitted.scores(new), atol=1e-3)
    assert np.corrcoef(exported[:, -1] - exported[:, 0], table.truth[400:])[0, 1] > 0.25


def test_what_cannot_scale_is_dropped():
    assert len(opening_proposals(BlendTraining(), list(CONTENDERS), 3_000)) == len(CONTENDERS)
    large = opening_proposals(BlendTraining(), list(CONTENDERS), 1_000_000)
    assert [one.contender for one in large] == ["logistic", "lightgbm", "ordinal"]


def test_a_table_beyond_the_search_s_sample_is_refitted_whole(tmp_path):
    model = fit(tmp_path, accidents(62_000), train=QUICK | {"folds": 2, "seconds": 600})
    assert model.trained_on["rows"] > 50_000
    score = json.loads((tmp_path / "report/metrics.json").read_text())["log_loss"]
    assert score["high"] < 0.8 * score["baseline"]


def test_noise_gets_no_confident_answer(tmp_path):
    rows = accidents(400)
    shuffled = [
        row | {"severity": other["severity"]} for row, other in zip(rows, rows[::-1], strict=True)
    ]
    answers = fit(tmp_path, shuffled, train={"trials": 12}).predict(accidents(200, seed=2))
    assert all(answer["needs_review"] for answer in answers)
    assert max(max(answer["probabilities"].values()) for answer in answers) < 0.65


def test_each_exports_from_a_large_table_s_rows(table, monkeypatch, tmp_path):
    monkeypatch.setattr(fitting, "MOST_DENSE_ROWS", 10)
    for name, contender in CONTENDERS.items():
        params = starting_params(contender.space(400)) | {"components": 16}
        fitted = fit_contender(name, params, table, np.arange(400), seed=0)
        assert fitted.save(tmp_path, name, table.encoded[400:]).is_file()


def test_a_misspelt_contender_is_named_with_its_remedy():
    with pytest.raises(SiteriskError, match="Did you mean 'lightgbm'"):
        wanted_contenders(BlendTraining(contenders=["lightgmb"]), 4)
