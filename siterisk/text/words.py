"""Splits text into terms, words and passages, with or without spaces between the words."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from siterisk.tables.cells import fold

HAN = "\u3400-\u4dbf\u4e00-\u9fff"
_HAS_HAN = re.compile(f"[{HAN}]")
_TERM = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
_PIECE = re.compile(rf"\s*(?:[{HAN}]|[^\s{HAN}]{{1,40}})")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[\u3002\uff01\uff1f])")


def terms(text: str) -> list[str]:
    """Folded runs of letters and digits. Each Chinese character is a term of its own."""
    return _TERM.findall(fold(text))


def has_han(text: str) -> bool:
    return _HAS_HAN.search(text) is not None


def is_latin(texts: Sequence[str]) -> bool:
    """Whether the texts are in the alphabet that English models read."""
    letters = [
        letter for text in texts[:: len(texts) // 500 + 1] for letter in text if letter.isalpha()
    ]
    return sum(letter < "\u0250" for letter in letters) >= 0.8 * len(letters)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends. A word is what stands between spaces, except in Chinese."""
    spans = []
    for run in re.finditer(r"\S+", text):
        if has_han(run[0]):
            found = segmenter().tokenize(run[0])
            at = run.start()
            spans += [(at + start, at + end) for word, start, end in found if _TERM.search(word)]
        else:
            spans.append(run.span())
    return spans


@cache
def segmenter(lexicon: frozenset[str] = frozenset()) -> Any:
    """jieba, knowing these words too."""
    import jieba

    tokenizer = jieba.Tokenizer()
    # Left to itself, it loads a marshalled file from the shared temporary folder.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    for word in sorted(lexicon):
        tokenizer.add_word(word)
    return tokenizer


def sentences(text: str) -> list[str]:
    """Joined, they are the text again."""
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def length(text: str) -> int:
    """In words, where each Chinese character counts as one."""
    return len(_PIECE.findall(text))


def passages(text: str, most_words: int) -> list[str]:
    """All of the text, in runs of whole sentences where those are short enough."""
    if len(text) <= most_words or length(text) <= most_words:
        return [text]
    runs: list[list[str]] = [[]]
    for sentence in sentences(text):
        pieces = _PIECE.findall(sentence)
        for start in range(0, len(pieces), most_words):
            part = pieces[start : start + most_words]
            if len(runs[-1]) + len(part) > most_words:
                runs.append([])
            runs[-1] += part
    return ["".join(run).strip() for run in runs]
