import numpy as np
import pytest

from siterisk import SiteriskError
from siterisk.kinds import model_settings
from tests.support import accidents, write_rows
from training.preparation import Prepared, prepare

ROWS = accidents(120)


def prepared(folder, *verdicts, rows=ROWS):
    labels = [{"record": row, "reviewer": who, "label": label} for row, who, label in verdicts]
    entry = {"kind": "severity", "data": {"target": "severity", "id": "case"}}
    return prepare(write_rows(folder / "a.csv", rows), model_settings(entry, "settings"), labels)


def test_only_a_label_that_names_an_id_corrects_a_row(tmp_path):
    row = next(row for row in ROWS if row["severity"] == "first aid")
    found = prepared(tmp_path, (row, "a", "fatal"), (row | {"case": ""}, "a", "lost time"))
    at = ROWS.index(row)
    assert np.flatnonzero(found.rows.from_expert).tolist() == [at, len(ROWS)]
    assert (found.rows.labels[at], found.recorded[at]) == ("fatal", "first aid")
    assert found.rows.labels[-1] == "lost time" and not found.holdout[-1]
    assert np.array_equal(found.holdout[:-1], prepared(tmp_path).holdout)


@pytest.mark.parametrize(
    ("verdicts", "settled"),
    [
        ([("a", "fatal"), ("a", "fatal"), ("a", "first aid")], "first aid"),
        ([("a", "fatal"), ("b", "first aid"), ("c", "first aid")], "first aid"),
        ([("a", "lost time"), ("b", "first aid")], "lost time"),
    ],
)
def test_the_latest_stands_the_majority_wins_and_a_tie_goes_graver(tmp_path, verdicts, settled):
    assert prepared(tmp_path, *((ROWS[0], *one) for one in verdicts)).rows.labels[0] == settled


def test_what_is_not_used_is_counted(tmp_path):
    rows = [ROWS[0] | {"severity": "?"}, *ROWS[1:]]
    notes = " ".join(
        prepared(tmp_path, (ROWS[5], "a", "a level that is gone"), rows=rows).data.notes
    )
    assert "1 rows have no target" in notes and "1 labels no longer fit" in notes


def test_too_few_rows_and_one_level_are_refused(tmp_path):
    with pytest.raises(SiteriskError, match="at least 30"):
        prepared(tmp_path, rows=ROWS[:20])
    with pytest.raises(SiteriskError, match="Bring accidents of other levels"):
        prepared(tmp_path, rows=[row | {"severity": "fatal"} for row in ROWS])


def test_it_loads_as_it_was_saved(tmp_path):
    before = prepared(tmp_path, (ROWS[0] | {"case": "new"}, "a", "fatal"))
    before.save(tmp_path / "saved")
    after = Prepared.load(tmp_path / "saved")
    assert (after.rows.table.columns, after.rows.labels) == (
        before.rows.table.columns,
        before.rows.labels,
    )
    assert np.array_equal(after.rows.identities, before.rows.identities)
    assert np.array_equal(after.rows.from_expert, before.rows.from_expert)
