"""Takes prepared rows to a sealed bundle and its report, for any kind."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from siterisk.bundle import Bundle, Check, Manifest
from siterisk.predictor import predictor_for
from siterisk.settings import ModelSettings
from training.contract import TrainingSetup, trainer_for
from training.data.preparation import Prepared
from training.data.profiling import write_profile
from training.reporting.report import write_report
from training.reporting.scores import FEWEST_VALIDATED, beats_trivial


def train_bundle(
    name: str, settings: ModelSettings, prepared: Prepared, setup: TrainingSetup, report: Path
) -> None:
    shutil.rmtree(setup.bundle, ignore_errors=True)
    setup.bundle.mkdir(parents=True)
    trainer, rows, parent = trainer_for(settings), prepared.training_side, setup.parent
    tuned_on = size = len(rows) + sum(map(len, prepared.aside.values()))
    if parent:
        before = parent.manifest.tuned_on
        before = size - int(rows.from_expert.sum()) if before is None else before
        if size < 2 * max(before, FEWEST_VALIDATED):
            tuned_on = before
        else:
            setup = replace(setup, parent=None)
    started = time.perf_counter()
    training = trainer.train(rows, setup)
    training.fit_seconds = time.perf_counter() - started
    if parent and not setup.parent:
        training.notes.append("Its data has doubled since the last search, so it was tuned again.")

    manifest = Manifest(
        model=name,
        settings=settings.model_dump(exclude={"policy"}),
        record_schema=training.record_schema,
        trained_on={"file": prepared.data.file, "rows": len(rows)} | training.trained_on,
        tuned_on=tuned_on,
    )
    bundle, holdout, gains = Bundle(setup.bundle, manifest), prepared.filed_holdout, np.zeros(0)
    predictor = predictor_for(bundle)
    if len(holdout):
        losses = predictor.losses(holdout.table, holdout.labels)
        gains = predictor.baseline_losses(holdout.labels) - losses
    did_before = parent is not None and parent.manifest.validated
    manifest.validated = beats_trivial(gains, training.lead_over_baseline, did_before)
    records = training.record_schema.examples(8)
    answers = predictor.answer("predict", predictor.table(records))
    manifest.checks = [
        Check(record=record, answer=answer) for record, answer in zip(records, answers, strict=True)
    ]
    write_profile(predictor, prepared, setup.bundle)
    seen_labels = prepared.label_identities[~prepared.holdout & prepared.rows.from_expert]
    bundle.seal(np.concatenate([rows.identities, seen_labels]))

    evaluation = trainer.evaluate(predictor, holdout, prepared.data)
    write_report(report, manifest, prepared, training, evaluation)
    shutil.rmtree(setup.study, ignore_errors=True)
