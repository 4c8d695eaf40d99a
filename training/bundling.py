"""Takes prepared rows to a sealed bundle and its report, for any kind."""

import shutil
import time
from pathlib import Path

import numpy as np

from siterisk.bundle import Bundle, Check, Manifest
from siterisk.predictor import predictor_for
from siterisk.settings import ModelSettings
from training.contract import Job, trainer_for
from training.preparation import Prepared
from training.profiling import write_profile
from training.report import write_report
from training.scores import CLEAR_LEAD


def train_bundle(
    name: str, settings: ModelSettings, prepared: Prepared, job: Job, report: Path
) -> None:
    shutil.rmtree(job.bundle, ignore_errors=True)
    job.bundle.mkdir(parents=True)
    trainer, rows = trainer_for(settings), prepared.training_side
    started = time.perf_counter()
    training = trainer.train(rows, job)
    training.fit_seconds = time.perf_counter() - started

    manifest = Manifest(
        model=name,
        settings=settings.model_dump(exclude={"policy"}),
        record_schema=training.record_schema,
        trained_on={"file": prepared.data.file, "rows": len(rows)} | training.trained_on,
        validated=bool(prepared.yardstick_rows.any()) or training.lead_over_baseline >= CLEAR_LEAD,
    )
    bundle = Bundle(job.bundle, manifest)
    predictor = predictor_for(bundle)
    records = training.record_schema.examples(8)
    answers = predictor.answer("predict", predictor.table(records))
    manifest.checks = [
        Check(record=record, answer=answer) for record, answer in zip(records, answers, strict=True)
    ]
    write_profile(predictor, prepared, job.bundle)
    seen_labels = prepared.label_identities[~prepared.holdout & prepared.rows.from_expert]
    bundle.seal(np.concatenate([rows.identities, seen_labels]))

    evaluation = trainer.evaluate(predictor, prepared.yardstick, prepared.data)
    write_report(report, manifest, prepared, training, evaluation)
    shutil.rmtree(job.study, ignore_errors=True)
