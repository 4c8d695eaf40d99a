"""Cuts the outcome out of a narrative, leaving what was going on before it."""

import re
from importlib.resources import files

from siterisk.text.keywords import listed
from siterisk.text.words import sentences

# A clause ends at punctuation or before one of these words.
_CLAUSE_START = re.compile(
    r"(?<=[,;:])(?=\s)|(?<=[\uff0c\uff1b\u3001时])|(?<=\s중)(?=\s)|(?<=다가)(?=\s)"
    r"|(?=\s(?:when|while|whilst|and|but|then|causing|resulting|which|because|after|as|so)\s)",
    re.IGNORECASE,
)
_CIRCUMSTANCE = re.compile(r"\s*(?:while|whilst|as|after)\s", re.IGNORECASE)


def shipped_cues() -> list[str]:
    return listed(files(__package__).joinpath("outcome_cues.txt").read_text("utf-8"))


class OutcomeCutter:
    def __init__(self, cues: list[str]) -> None:
        # Korean and Chinese attach endings to a word, so only Latin letters make a boundary.
        self._cue = re.compile(rf"(?<![a-z])(?:{'|'.join(cues)})(?![a-z])", re.IGNORECASE)

    def tells_outcome(self, text: str) -> bool:
        return self._cue.search(text) is not None

    def cut(self, text: str) -> str:
        """All before the first clause that tells an outcome, and its sentence's "while…"."""
        kept = ""
        for place, sentence in enumerate(sentences(text)):
            clauses = _CLAUSE_START.split(sentence)
            tells = list(map(self.tells_outcome, clauses))
            first = tells.index(True) if any(tells) else len(clauses)
            kept += "".join(
                clause
                for at, clause in enumerate(clauses)
                if at < first or (_CIRCUMSTANCE.match(clause) and not tells[at])
            )
            # A narrative may open with a summary, and only then tell how it came about.
            if any(tells) and (place, first) != (0, 0):
                break
        return kept.strip(" ,;:\uff0c")
