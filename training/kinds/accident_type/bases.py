"""Which contenders to train, and on which pretrained models."""

from siterisk.kinds.accident_type.members import Member
from siterisk.kinds.accident_type.settings import NarrativeTraining
from siterisk.text.names import MULTILINGUAL_ENCODER
from siterisk.text.words import is_latin

ORDER = ["svm", "sgd", "cnn", "encoder", "language-model"]  # quickest first
LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"
ENCODER = "sentence-transformers/all-mpnet-base-v2"

Base = tuple[str | None, str | None]  # a name or folder, and its revision


def contenders_and_bases(
    settings: NarrativeTraining, texts: list[str], inherited: dict[str, Member], notes: list[str]
) -> dict[str, Base]:
    if inherited:
        return {name: (member.base, member.revision) for name, member in inherited.items()}
    latin = is_latin(texts)
    wanted: set[str] = set(settings.contenders)
    if settings.serve in ORDER:
        wanted.add(settings.serve)
    elif not wanted:
        wanted = set(ORDER) - {"cnn"}
        if not latin and settings.language_model is None:
            wanted.remove("language-model")
            notes.append(
                "The default language model knows only English, so it was not trained. "
                "Name one that knows this language in `train.language_model`."
            )
    bases = {
        "encoder": settings.encoder or (ENCODER if latin else MULTILINGUAL_ENCODER),
        "language-model": settings.language_model or LANGUAGE_MODEL,
    }
    return {name: (bases.get(name), None) for name in ORDER if name in wanted}
