"""A site-risk bundle's parts, opened: the grader, the accidents and the thresholds."""

from collections.abc import Sequence
from typing import Any

from siterisk.bundle import Bundle
from siterisk.kinds.site_risk.grader.first_format import FirstFormatGrader
from siterisk.kinds.site_risk.grader.grading import Grader
from siterisk.kinds.site_risk.levels import PAPER_CLOSE, Calibration, burden_of
from siterisk.kinds.site_risk.notes import CALIBRATION, Library, Notes, in_sentences, plain
from siterisk.kinds.site_risk.search.accidents import Match


class Reader:
    def __init__(self, bundle: Bundle, by_paper: bool) -> None:
        folder = bundle.folder
        self.library, self.by_paper = Library(folder), by_paper
        self.calibration = Calibration.model_validate_json((folder / CALIBRATION).read_bytes())
        self.is_first_format = bundle.manifest.format_version == 1
        self._grader = (
            FirstFormatGrader(folder, self.library) if self.is_first_format else Grader(folder)
        )

    def texts(self, cells: Sequence[str]) -> list[str]:
        return plain(cells) if self.is_first_format else in_sentences(cells)

    def read(self, cells: Sequence[str]) -> Notes:
        texts = self.texts(cells)
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        return Notes(texts, self._grader.grade(list(row_of))[[row_of[text] for text in texts]])

    def burden(self, notes: Notes, rows: Sequence[int]) -> float:
        if self.is_first_format:
            return float(notes.graded.weights[list(rows)].sum())
        return burden_of(notes, rows)

    def described(self, matches: list[Match]) -> dict[str, Any]:
        close_above = PAPER_CLOSE if self.by_paper else self.calibration.close_above
        return self.library.accidents.described(matches, close_above)
