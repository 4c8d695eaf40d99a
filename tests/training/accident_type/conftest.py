import pytest

from tests.support import fit, rows_of
from tests.tiny_models import tiny_model
from training.kinds.accident_type.sample import simulated_narratives

SAMPLE = simulated_narratives(400)
ROWS = rows_of(SAMPLE.columns)
LINEAR = {"trials": 1, "contenders": ["svm"]}


def fit_types(folder, rows=ROWS, data=None, train=LINEAR, **options):
    return fit(folder, rows, "accident-type", SAMPLE.data | (data or {}), train, **options)


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    texts = SAMPLE.columns["narrative"]
    return {
        family: tiny_model(tmp_path_factory.mktemp(family), family, texts)
        for family in ("bert", "llama", "gpt2")
    }
