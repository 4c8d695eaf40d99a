import pytest

from tests.tiny_models import tiny_model
from tests.training.site_risk.sites import NOTES, SAMPLE, fit_sites


@pytest.fixture(scope="package")
def encoder(tmp_path_factory):
    """For finding accidents. The base grader is the real one."""
    texts = [*SAMPLE.columns["narrative"], *(row["text"] for row in NOTES)]
    return tiny_model(tmp_path_factory.mktemp("encoder"), "bert", texts)


@pytest.fixture(scope="package")
def model(tmp_path_factory, encoder):
    return fit_sites(tmp_path_factory.mktemp("sites"), encoder)
