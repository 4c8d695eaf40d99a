"""Simulated linked accidents for the demo and the tests. No score from them means anything."""

from training.contract import Sample
from training.kinds.severity.sample import simulated_accidents


def simulated_linked_accidents(rows: int = 600, seed: int = 0) -> Sample:
    plain = simulated_accidents(rows, seed)
    data = plain.data | {"link": ["project_type"]}
    return Sample("simulated-linked-injury", plain.columns, data, train={"trials": 2})
