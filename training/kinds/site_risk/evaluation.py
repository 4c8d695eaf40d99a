"""Scores a site-risk model against inspectors' grades, never against its own rules."""

import json

import numpy as np

from siterisk.kinds.site_risk.grader.graded import GRADES
from siterisk.kinds.site_risk.predictor import SiteRiskPredictor
from siterisk.kinds.site_risk.windows import TEXT
from siterisk.runtime.arrays import Floats, Mask, log_losses
from training.contract import Evaluation, Rows
from training.kinds.site_risk.search.library import ORIGIN
from training.kinds.site_risk.weeks import WEEKS, auc, with_interval
from training.reporting.figures import calibration_figure
from training.reporting.scores import Score, calibration_bins, mean_loss


def evaluate(predictor: SiteRiskPredictor, holdout: Rows) -> Evaluation:
    folder = predictor.bundle.folder
    context = {
        name: json.loads((folder / file).read_bytes())
        for name, file in (("weeks", WEEKS), ("origin", ORIGIN))
    }
    found = Evaluation({"holdout_rows": len(holdout)}, [], {}, "site_risk.html", context)
    context["calibration"] = predictor.calibration
    if len(holdout):
        truth = np.array([GRADES.index(label["grade"]) for label in holdout.labels])
        graded = predictor.reader.read(holdout.table.columns[TEXT]).graded
        chances = predictor.calibration.as_company_grades(graded.probabilities)
        losses = log_losses(chances, truth)
        found.metrics["log_loss"] = mean_loss(losses, predictor.baseline_losses(holdout.labels))
        for grade, name in enumerate(("auc_of_hazard_against_praise", "auc_of_red_against_amber")):
            scores = chances[truth >= grade, grade + 1 :].sum(axis=1)
            graver = truth[truth >= grade] > grade
            if min(graver.sum(), (~graver).sum()) >= 3:
                found.metrics[name] = _auc_score(scores, graver)
        found.calibration = calibration_bins(chances, truth)
        found.figures["calibration"] = calibration_figure(found.calibration)
    found.metrics["index_recall"] = context["origin"]["index"]["recall"]
    return found


def _auc_score(scores: Floats, positive: Mask) -> Score:
    return with_interval(lambda at: auc(scores[at], positive[at]), len(scores)) | {"baseline": 0.5}
