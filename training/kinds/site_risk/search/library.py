"""Writes all of a bundle that does not depend on grades: rules, encoder, accidents and index."""

import shutil
import time
from typing import Any

import faiss
from pydantic import BaseModel

from siterisk.kinds.site_risk.notes import KEYWORDS, RULES, plain
from siterisk.kinds.site_risk.search import accidents as stored
from siterisk.kinds.site_risk.search.encoder import ENCODER, Encoder
from siterisk.kinds.site_risk.search.keywords import Keywords
from siterisk.kinds.site_risk.search.rules import Rules
from siterisk.kinds.site_risk.settings import SiteTraining
from siterisk.tables.identity import digest
from siterisk.text.names import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from siterisk.text.words import is_latin
from training.contract import TrainingSetup
from training.kinds.site_risk.grader.simulated_notes import sample_of_notes
from training.kinds.site_risk.search.indexing import build_index, write_accidents
from training.kinds.site_risk.search.pairs import MatchLabel, make_pairs

ORIGIN = "origin.json"
_MOST_COUNTED = 50_000


class Origin(BaseModel):
    base: str
    revision: str | None
    params: dict[str, Any] | None  # None where the base encoder is served as it is
    verdicts: int  # a hash of those that it learned from
    index: dict[str, Any]


def write_library(
    setup: TrainingSetup, settings: SiteTraining, notes: list[str], verdicts: list[MatchLabel]
) -> tuple[Origin, dict[str, Any]]:
    """Also gives fields of `Training`. With no new verdict, retraining copies the parent's."""
    parent = setup.inherited(ORIGIN, Origin)
    if setup.parent and parent and parent.verdicts == digest(str(verdicts)):
        names = [
            ORIGIN,
            RULES,
            KEYWORDS,
            stored.INDEX,
            stored.RECORDS,
            stored.OFFSETS,
            stored.ID_HASHES,
        ]
        for name in names + [path.name for path in setup.parent.folder.glob(f"{ENCODER}.*")]:
            shutil.copyfile(setup.parent.folder / name, setup.bundle / name)
        return parent, {}
    from training.kinds.site_risk.search.tuning import Tuner
    from training.text.pretrained import current_revision, opening

    rules, accidents = Rules(lists=setup.data.facts["rules"]), setup.aside["accidents"]
    reports = plain(accidents.columns["text"])
    latin = is_latin(reports) and is_latin(notes)
    base = (
        parent.base
        if parent
        else settings.encoder or (ENGLISH_ENCODER if latin else MULTILINGUAL_ENCODER)
    )
    with opening(base, "encoder"):
        revision = parent.revision if parent else current_revision(base)
    queries = plain(notes) + [note.text for note in sample_of_notes(english_only=latin)]
    started = time.perf_counter()
    tuner = Tuner(base, revision, make_pairs(rules, queries, accidents, verdicts), settings.seed)
    trials, base_loss, kept = tuner.tune(settings, setup.study, parent.params if parent else None)
    seconds = time.perf_counter() - started
    tuner.export(setup.bundle)

    encoder = Encoder(setup.bundle)
    index, description = build_index(
        encoder.embed(reports), encoder.embed(queries[:: len(queries) // 300 + 1])
    )
    faiss.write_index(index, str(setup.bundle / stored.INDEX))
    write_accidents(accidents, rules, setup.bundle)
    texts = reports + notes
    keywords = Keywords.fit(
        [rules.words(text) for text in texts[:: len(texts) // _MOST_COUNTED + 1]]
    )
    origin = Origin(
        base=base,
        revision=revision,
        params=kept.params if kept else None,
        verdicts=digest(str(verdicts)),
        index=description,
    )
    for name, content in {ORIGIN: origin, RULES: rules, KEYWORDS: keywords}.items():
        (setup.bundle / name).write_text(content.model_dump_json(), "utf-8")
    account: dict[str, Any] = {
        "trials": trials,
        "notes": [f"It serves the {'fine-tuned' if kept else 'base'} encoder."],
    }
    if trials:
        best = min(trial.loss for trial in trials)
        account["leaderboard"] = [
            {
                "contender": "fine-tuned encoder",
                "log_loss": best,
                "fit_seconds": seconds,
                "trials": len(trials),
            },
            {"contender": "base encoder", "log_loss": base_loss, "fit_seconds": 0},
        ]
    return origin, account
