"""A small model of each kind, with what the contract tests need to ask and teach it."""

from dataclasses import dataclass
from pkgutil import resolve_name

from siterisk.kinds import KINDS, model_settings
from tests.support import fit, rows_of
from tests.tiny_models import tiny_model
from training.data.preparation import prepare

BUDGET = {"trials": 2, "folds": 2}
# A label that differs from most of what each model would answer.
LABELS = {
    "severity": "fatal",
    "severity-graph": "fatal",
    "accident-type": "trip",
    "site-risk": {"grade": "red"},
    "site-forecast": False,
    "fall-risk": {"likelihood": 0.8, "severity": 0.8},
}


@dataclass
class Case:
    kind: str
    folder: object

    def __post_init__(self):
        self.sample, self.label = resolve_name(KINDS[self.kind].sample)(500), LABELS[self.kind]
        self.file, self.attached = self.sample.write(self.folder)
        self.train = self.sample.train | BUDGET
        settings = model_settings({"kind": self.kind, "data": self.sample.data}, "settings")
        self.rows = rows_of(self.sample.attached.get("notes", self.sample.columns))
        if not self.rows:
            self.rows = prepare(None, settings, []).data.record_schema.examples(150)
        if self.kind == "site-risk":
            texts = self.sample.columns["narrative"] + [row["text"] for row in self.rows]
            self.train["encoder"] = tiny_model(self.folder / "encoder", "bert", texts)
        self.model = self.fit(self.folder)

    def fit(self, folder, **options):
        settings = (self.sample.data, self.train)
        return fit(folder, self.file, self.kind, *settings, attached=self.attached, **options)

    def taught(self, folder):
        """Trained afresh with labels, so that even a kind without a file has a search."""
        labels = [{"record": row, "label": self.label, "reviewer": "a"} for row in self.rows[:30]]
        return self.model if self.file else self.fit(folder, labels=labels)
