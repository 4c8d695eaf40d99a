"""The site-risk paper's baselines and ablations, as scores for each window or note."""

import random
import re

import numpy as np
import pandas as pd
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
from transformers import AutoModel, AutoTokenizer

from siterisk.text.keywords import content_words, shipped_stop_words

BERT = "google-bert/bert-base-uncased"
_SYNONYMS = {
    "rubbish": "trash",
    "poor": "bad",
    "good": "fine",
    "missing": "absent",
    "cable": "cord",
    "access": "entry",
}


def nearest_by_tfidf(texts: list[str], accidents: list[str]) -> np.ndarray:
    tfidf = TfidfVectorizer().fit(accidents)
    return (tfidf.transform(texts) @ tfidf.transform(accidents).T).max(axis=1).toarray().ravel()


def textrank(text: str) -> set[str]:
    words = content_words(text, shipped_stop_words())
    index = {word: at for at, word in enumerate(dict.fromkeys(words))}
    links = np.zeros((len(index), len(index)))
    for at, word in enumerate(words):
        for other in words[at + 1 : at + 5]:
            links[index[word], index[other]] = links[index[other], index[word]] = 1
    rank, flow = np.ones(len(index)), links / np.maximum(links.sum(axis=0), 1)
    for _ in range(20):
        rank = 0.15 + 0.85 * flow @ rank
    return set(sorted(index, key=lambda word: -rank[index[word]])[:5])


def nearest_by_textrank(texts: list[str], accidents: list[str]) -> np.ndarray:
    theirs = list(map(textrank, accidents))
    return np.array([max(len(own & one) for one in theirs) / 5 for own in map(textrank, texts)])


@torch.no_grad()
def nearest_by_cls(texts: list[str], accidents: list[str]) -> np.ndarray:
    tokenizer, model = AutoTokenizer.from_pretrained(BERT), AutoModel.from_pretrained(BERT)

    def embed(some: list[str]) -> torch.Tensor:
        parts = []
        for at in range(0, len(some), 32):
            batch = tokenizer(
                some[at : at + 32],
                truncation=True,
                max_length=128,
                padding=True,
                return_tensors="pt",
            )
            with torch.autocast("cpu", torch.bfloat16):
                parts.append(model(**batch).last_hidden_state[:, 0].float())
        return torch.nn.functional.normalize(torch.cat(parts))

    return (embed(texts) @ embed(sorted(accidents, key=len)).T).amax(1).numpy()


def svm_scores(windows: pd.DataFrame) -> np.ndarray:
    """Each site's windows by an SVM that learned from the other sites' windows."""
    inputs, scores = TfidfVectorizer().fit_transform(windows.text), np.zeros(len(windows))
    for site in set(windows.site):
        own = (windows.site == site).to_numpy()
        svm = LinearSVC(class_weight="balanced").fit(inputs[~own], windows.red[~own])
        scores[own] = svm.decision_function(inputs[own])
    return scores


def with_noise(texts: pd.Series, share: float = 0.1) -> pd.Series:
    """That share of the words is misspelled, padded with a remark, or swapped for a synonym."""
    draw = random.Random(0)

    def spoil(word: re.Match) -> str:
        text = word[0]
        if draw.random() >= share:
            return text
        at = draw.randrange(len(text))
        return _SYNONYMS.get(text.lower()) or draw.choice(
            [text[:at] + text[at + 1 :], f"{text} as discussed"]
        )

    return texts.map(lambda text: re.sub(r"[A-Za-z]+", spoil, text))
