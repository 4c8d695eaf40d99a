"""Trains the toy kind."""

import json

import numpy as np

from siterisk.schema import RecordField, RecordSchema
from training.contract import DataSet, Evaluation, ParsedData, Sample, Trainer, Training
from training.reporting.scores import lead, mean_loss


class MeanTrainer(Trainer):
    def parse(self, table, attached):
        trade = RecordField(
            name="trade", type="category", values=sorted(set(table.column("trade")))
        )
        schema = RecordSchema(fields=[trade], id=self.settings.data.id)
        days = list(map(float, table.column(self.settings.data.target)))
        days = [min(one, self.settings.data.longest) for one in days]
        return ParsedData(DataSet(file=table.source, record_schema=schema, columns=[]), table, days)

    def settle(self, data, verdicts):
        return float(np.median(verdicts))

    def train(self, rows, setup):
        trades = setup.data.record_schema.parse(rows.table)["trade"]
        names, group = np.unique(trades, return_inverse=True)
        days, counts = np.array(rows.labels), np.bincount(group)
        totals = np.bincount(group, days)
        means = dict(zip(names, totals / counts, strict=True)) | {"": days.mean()}
        (setup.bundle / "means.json").write_text(json.dumps(means))
        left_out = np.abs((totals[group] - days) / np.maximum(counts[group] - 1, 1) - days)
        return Training(
            record_schema=setup.data.record_schema,
            trained_on={},
            expert_losses=left_out[rows.from_expert].tolist(),
            lead_over_baseline=lead(np.abs(days.mean() - days) - left_out),
        )

    def evaluate(self, predictor, holdout, data):
        losses = predictor.losses(holdout.table, holdout.labels)
        score = mean_loss(losses, predictor.baseline_losses(holdout.labels))
        return Evaluation({"holdout_rows": len(holdout), "days_off": score})


def simulated_absences(rows=400):
    random, usual = np.random.default_rng(0), {"roofer": 30, "painter": 5, "joiner": 12}
    trades = random.choice(list(usual), rows).tolist()
    days = [round(usual[trade] + random.normal(), 1) for trade in trades]
    columns = {"case": list(range(rows)), "trade": trades, "days": days}
    return Sample("simulated-absences", columns, {"target": "days", "id": "case"})
