"""The words that tell one type from the others."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from siterisk.kinds.accident_type.precursors import OutcomeCutter, shipped_cues
from siterisk.text.keywords import content_words, shipped_stop_words

TOP_WORDS = 10
_MOST_ROWS = 5_000
# Wider than the cut's cues: any form of these counts, even in "fall protection" or "cutting torch".
_OUTCOME_WORD = re.compile(
    r"\b(?:fall|fell|slip|trip|stumbl|strik|struck|hit|knock|caught|catch|pinch|pinn|crush|smash"
    r"|trap|cut|lacerat|punctur|amputat|sever|burn|shock|electrocut|explo|collaps|injur|fractur"
    r"|broke|hospital|kill|died|dea[dt]|fatal)",
    re.IGNORECASE,
)


def share_with_outcome_words(texts: Sequence[str]) -> float:
    return sum(_OUTCOME_WORD.search(text) is not None for text in texts) / len(texts)


def precursor_words(
    texts: Sequence[str], labels: Sequence[str | None], types: list[str]
) -> dict[str, list[str]]:
    """Of the text before the outcome, by the log odds of each word in standard errors."""
    cutter, step = OutcomeCutter(shipped_cues()), len(texts) // _MOST_ROWS + 1
    counts: dict[str | None, Counter[str]] = {name: Counter() for name in [*types, None]}
    for text, label in zip(texts[::step], labels[::step], strict=True):
        counts[label].update(set(content_words(cutter.cut(text), shipped_stop_words())))
    everywhere = sum((counts[name] for name in types), Counter[str]())
    total = everywhere.total()

    def ranked(own: Counter[str]) -> list[str]:
        size, leads = own.total(), {}
        for word, count in own.items():
            inside, outside = count + 0.5, everywhere[word] - count + 0.5
            log_odds = math.log(inside / (size + 1) / (outside / (total - size + 1)))
            if count > 1 and log_odds > 0:
                leads[word] = log_odds / math.sqrt(1 / inside + 1 / outside)
        return sorted(leads, key=lambda word: (-leads[word], word))[:TOP_WORDS]

    return {name: ranked(counts[name]) for name in types}
