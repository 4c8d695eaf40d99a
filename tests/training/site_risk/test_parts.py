"""Rules, keywords, the index and the measures."""

import faiss
import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from siterisk.kinds.site_risk.search.keywords import Keywords
from siterisk.kinds.site_risk.search.rules import Rules
from siterisk.tables.reading import read_table
from training.kinds.site_risk.search import indexing
from training.kinds.site_risk.sources import rule_lists
from training.kinds.site_risk.trainer import SiteRiskTrainer
from training.kinds.site_risk.weeks import auc, average_precision

RULES = Rules(lists=rule_lists([read_table(SiteRiskTrainer.shipped["rules"])]))


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("He FELL from the roof", "high"),
        ("A fellow worker saw the rainfall", "low"),
        ("There was no fatality, but he was injured", "medium"),
        ("造成一人死亡", "high"),
        ("无人死亡", "low"),
    ],
)
def test_rules_respect_word_boundaries_and_negation(text, level):
    assert RULES.risk_level(text) == level


def test_a_missing_safeguard_still_names_its_mechanism():
    assert RULES.mechanism("note", "No guard-rail on the landing") == "fall"


def test_the_lexicon_keeps_chinese_terms_whole():
    assert RULES.words("检查发现立杆间距过大") == ["立杆间距", "过大"]


def test_keywords_leave_out_what_nearly_every_text_has():
    keywords = Keywords.fit([["safety", f"word{at % 10}"] for at in range(40)])
    found = keywords.top(["safety"] * 9 + [f"word{at}" for at in range(8)] + ["word7"])
    assert len(found) == 5 and next(iter(found)) == "word7" and "safety" not in found


def test_a_large_index_is_ivf_and_keeps_its_recall_on_other_queries(monkeypatch):
    monkeypatch.setattr(indexing, "MOST_FLAT", 1_000)
    vectors = np.random.default_rng(0).normal(size=(5_600, 16)).astype(np.float32)
    faiss.normalize_L2(vectors)
    queries, unseen, vectors = np.split(vectors, [300, 600])
    index, description = indexing.build_index(vectors, queries)
    assert description["type"] == "IVF" and description["probes"] < description["lists"] / 2
    exact = np.argsort(-unseen @ vectors.T)[:, :10]
    found = index.search(unseen, 10)[1]
    assert np.mean([len(set(a) & set(b)) for a, b in zip(exact, found, strict=True)]) >= 9.5


def test_auc_and_map_match_scikit_learn_with_ties():
    random = np.random.default_rng(0)
    scores, positive = random.integers(8, size=200).astype(float), random.random(200) < 0.3
    assert auc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))
    assert average_precision(scores, positive) == pytest.approx(
        average_precision_score(positive, scores)
    )
    assert (
        auc(np.array([1, 2, 9, 8.0]), np.array([False, True, True, False]), np.array([0, 0, 1, 1]))
        == 1
    )
