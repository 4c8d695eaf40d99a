import numpy as np
import pytest

from pipelines.stages.usable_labels import copy_numbers
from siterisk import SiteriskError
from siterisk.kinds import model_settings
from tests.support import accidents, write_rows
from training.data.preparation import Prepared, prepare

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
    assert found.rows.labels[-1] == "lost time"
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


COARSE = [{name: row[name] for name in (*list(row)[1:5], "severity")} for row in accidents(400)]
NO_ID = model_settings({"kind": "severity", "data": {"target": "severity"}}, "settings")


def own_cases(rows, reviewer="a", one_by_one=False):
    labels = [
        {"record": row, "label": row["severity"], "reviewer": reviewer}
        | {"case": f"own-{reviewer}-{at}", "batch": at if one_by_one else reviewer}
        | {"record_key": str(row | {"severity": ""})}
        for at, row in enumerate(rows)
    ]
    copies = copy_numbers(labels)
    return [one | {"copy": copies[one["case"]]} for one in labels]


def test_equal_factors_are_other_accidents(tmp_path):
    labels = own_cases([COARSE[0] | {"severity": "fatal"}] * 19 + [COARSE[0]])
    found = prepare(write_rows(tmp_path / "a.csv", COARSE), NO_ID, labels)
    assert found.rows.labels[400:] == ["fatal"] * 19 + [COARSE[0]["severity"]]


def test_a_case_has_one_side_as_a_label_and_in_a_file(tmp_path):
    rows = [{name: row[name] for name in list(row)[1:]} for row in accidents(400)]
    as_labels = prepare(write_rows(tmp_path / "a.csv", rows[:100]), NO_ID, own_cases(rows[100:]))
    as_file = prepare(write_rows(tmp_path / "b.csv", rows), NO_ID, [])
    assert np.array_equal(as_labels.holdout, as_file.holdout) and as_file.holdout[100:].any()


def test_the_files_own_rows_as_labels_never_train_on_the_holdout(tmp_path):
    file = write_rows(tmp_path / "a.csv", COARSE)
    before = prepare(file, NO_ID, [])
    at_once = prepare(file, NO_ID, own_cases(COARSE[::-1]) + own_cases(COARSE, "b"))
    assert len(at_once.rows) == 400 and "800 labels repeat" in at_once.data.notes[-1]
    singly = prepare(file, NO_ID, own_cases(COARSE, "a", True) + own_cases(COARSE, "b", True))
    assert np.array_equal(singly.holdout, np.tile(before.holdout, 3))


def test_nor_do_they_without_their_ids(tmp_path):
    before = prepared(tmp_path)
    held = [ROWS[row] | {"case": ""} for row in np.flatnonzero(before.holdout)]
    settings = model_settings(
        {"kind": "severity", "data": {"target": "severity", "id": "case"}}, ""
    )
    found = prepare(tmp_path / "a.csv", settings, own_cases(held, one_by_one=True))
    assert len(found.rows) > len(ROWS) and found.holdout[len(ROWS) :].all()
