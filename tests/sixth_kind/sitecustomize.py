"""Names the toy kind in every process that has this folder on its path."""

from siterisk.kinds import KINDS, Kind

KINDS["lost-days"] = Kind(
    settings="lost_days:Settings",
    predictor="lost_days:MeanPredictor",
    trainer="lost_days:MeanTrainer",
    sample="lost_days:simulated_absences",
)
