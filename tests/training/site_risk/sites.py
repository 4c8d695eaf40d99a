"""What the tests of site-risk ask and train with."""

from tests.support import fit, rows_of
from training.kinds.site_risk.sample import simulated_notes, simulated_sites

SAMPLE, NOTES = simulated_sites(200), rows_of(simulated_notes(200))
GRAVE = "Roofer at an open edge with no harness, risk of a fall"
TRIVIAL = ["Litter left by the canteen", "Bins overflowing", "Sign missing from the toilet"]
PRAISE = [
    "Good edge protection",
    "No trip hazards seen",
    "Excellent scaffold, well done",
    "脚手架搭设规范",
]


def fit_sites(folder, encoder, train=None, **options):
    settings = {"trials": 0, "encoder": encoder} | (train or {})
    return fit(folder, rows_of(SAMPLE.columns), "site-risk", SAMPLE.data, settings, **options)


def notes(texts, day="2024-03-06", site="A"):
    return [{"site": site, "date": day, "text": text} for text in texts]


def week(model, texts):
    (window,) = model.predict(notes(texts))
    return window


def score(model, texts):
    return week(model, texts)["risk_score"]


def as_labels(pairs):
    return [{"record": notes([text])[0], "label": label, "reviewer": "a"} for text, label in pairs]
