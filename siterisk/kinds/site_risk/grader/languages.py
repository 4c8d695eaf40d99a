"""Tells which network reads a note, and whether the grader knows its language at all."""

from collections.abc import Set
from functools import cache
from typing import Any

from siterisk.text.vocabulary import word_hashes
from siterisk.text.words import terms

ENGLISH, MULTILINGUAL = NETWORKS = ("english", "multilingual")
LANGUAGES = "English, Spanish, Chinese and Korean"
_OTHER_CODES = ("es", "zh", "wuu", "yue", "ko")
_FAMILIAR_SHARE, _LEAST_CHANCE = 0.6, 0.05
_JARGON_WORDS = 3


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


class Languages:
    """Known words settle most notes. Alone, an identifier mistakes short jargon for Dutch."""

    def __init__(self, english_words: Set[int], other_words: Set[int]) -> None:
        self._english, self._other = english_words, other_words

    def place(self, text: str) -> tuple[str, bool]:
        """The network for it, and whether it is in a language that the grader did not learn."""
        words = [word for word in terms(text) if word.isalpha()]
        pairs = list(zip(map(len, words), word_hashes(words), strict=True))
        enough = _FAMILIAR_SHARE * sum(size for size, _ in pairs)
        english, other = (
            sum(size for size, word in pairs if word in known)
            for known in (self._english, self._other)
        )
        is_latin = all(max(word) < "\u0250" for word in words)
        if max(english, other) >= enough:
            return ENGLISH if english >= other and is_latin else MULTILINGUAL, False
        chances = dict(_identifier().rank(text))
        elsewhere = sum(chances[code] for code in _OTHER_CODES)
        is_unread = chances["en"] + elsewhere < _LEAST_CHANCE
        # A few unknown words are mostly English jargon, and not worth opening a second network.
        is_jargon = text.isascii() and len(words) <= _JARGON_WORDS and english >= other
        is_english = is_latin and not is_unread and chances["en"] >= elsewhere
        return ENGLISH if is_english or is_jargon else MULTILINGUAL, is_unread
