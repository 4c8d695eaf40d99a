"""What a grader says of notes, and the chances from which a note is doubtful or grave."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from siterisk.kinds.site_risk.grader.energies import ENERGIES
from siterisk.runtime.arrays import Floats, Indices, Mask

GRADES = ["green", "amber", "red"]
# Both are far below a half, because a miss costs more than a false alarm.
DOUBTFUL, GRAVE = 0.05, 0.25


@dataclass(frozen=True)
class Graded:
    probabilities: Floats  # of each of `GRADES`
    weights: Floats  # zero for praise
    energies: Indices  # in `ENERGIES`, or -1
    has_control: Mask
    is_unread: Mask  # in a language that the grader did not learn
    wording: Floats  # of length one, and alike for notes that say the same

    def __getitem__(self, rows: Indices | list[int]) -> "Graded":
        return Graded(*(getattr(self, name)[rows] for name in self.__dataclass_fields__))

    def packed(self) -> list[list[float]]:
        """A row of numbers for each note, to be stored. It lacks `wording`."""
        parts = (self.probabilities, self.weights, self.energies, self.has_control, self.is_unread)
        return np.column_stack(parts).tolist()

    @classmethod
    def unpacked(cls, rows: list[list[float]]) -> "Graded":
        table = np.array(rows).reshape(-1, len(GRADES) + 4)
        weights, energies, has_control, is_unread = table[:, len(GRADES) :].T
        flags = (energies.astype(np.intp), has_control > 0, is_unread > 0)
        return cls(table[:, : len(GRADES)], weights, *flags, table[:, :0])

    @cached_property
    def is_grave(self) -> Mask:
        return self.probabilities[:, 2] >= GRAVE

    @cached_property
    def is_doubtful(self) -> Mask:
        return ~self.is_grave & (self.probabilities[:, 2] >= DOUBTFUL)

    @cached_property
    def grades(self) -> list[str]:
        return [GRADES[one] for one in np.where(self.is_grave, 2, self.weights > 0)]

    def energy(self, row: int) -> str | None:
        return ENERGIES[self.energies[row]] if self.energies[row] >= 0 else None

    def described(self, row: int) -> dict[str, str | None]:
        """A note's energy and the state of its direct control, where the note tells."""
        control = "missing" if self.is_grave[row] else "in place" if self.has_control[row] else None
        return {"energy": self.energy(row), "control": control}
