"""Only paths, so that serving never loads what trains."""

from siterisk.kinds import Kind

KIND = Kind(
    settings="lost_days.model:Settings",
    predictor="lost_days.model:MeanPredictor",
    trainer="lost_days.training:MeanTrainer",
    sample="lost_days.training:simulated_absences",
)
