"""The words of a text that carry its meaning."""

import re
from functools import cache
from importlib.resources import files

from siterisk.tables.cells import fold
from siterisk.text.words import HAN, has_han, segmenter

_WORD = re.compile(rf"[{HAN}]+|[^\W\d_{HAN}]+")


def listed(text: str) -> list[str]:
    """The lines of a data file, less blank ones and comments."""
    lines = map(str.strip, text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


@cache
def shipped_stop_words() -> frozenset[str]:
    lines = listed(files(__package__).joinpath("stop_words.txt").read_text("utf-8"))
    return frozenset(" ".join(lines).split())


def content_words(
    text: str, stop_words: frozenset[str], lexicon: frozenset[str] = frozenset()
) -> list[str]:
    """Folded, with no number, stop word or single character. The lexicon guides jieba."""
    words: list[str] = []
    for run in _WORD.findall(fold(text)):
        words += segmenter(lexicon).lcut(run) if has_han(run) else [run]
    return [word for word in words if len(word) > 1 and word not in stop_words]
