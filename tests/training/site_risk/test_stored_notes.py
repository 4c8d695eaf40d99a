"""Stored notes through a weekly user's year."""

from datetime import date, timedelta

import pytest

from serving.feedback.checking import checked_labels
from serving.http.bodies import Label
from siterisk import SiteriskError
from siterisk.model import Model
from siterisk.notes import changes
from siterisk.notes.adding import add_notes, is_slip
from siterisk.notes.erasing import Eraser
from siterisk.notes.ranking import ranking
from siterisk.notes.report import Report
from siterisk.notes.weeks import StoredWeeks
from siterisk.store.labels.rulings import ERASE, Ruling
from siterisk.store.stores import Stores
from siterisk.tables.table import Table
from siterisk.workspace import Workspace
from tests.support import fit, rows_of, write_rows
from tests.training.site_risk.sites import (
    GRAVE,
    NOTES,
    PRAISE,
    TRIVIAL,
    as_labels,
    fit_sites,
    notes,
)
from training.kinds.site_forecast.sample import simulated_log

pytestmark = pytest.mark.xdist_group("windows")
NAME = "injury"
DISTINCT = list({tuple(map(row.get, ("site", "date", "text"))): row for row in NOTES}.values())


class User:
    def __init__(self, folder, model):
        self.stores, self.model = Stores(Workspace(folder)), model
        self.weeks = StoredWeeks(self.stores, model)

    def add(self, rows, **options):
        return add_notes(self.stores, self.model, Table.from_records(rows, ()), "a", **options)

    def change(self, form, **body):
        return form(model=NAME, **body).apply(self.stores, "a")

    def eraser(self):
        return Eraser(self.stores, Ruling(NAME, ERASE, "a", ""), 7)

    def stored(self):
        return sorted(
            (one["site"], one["day"], one["text"]) for one in self.stores.notes.between(NAME)
        )

    def id_of(self, text):
        return next(one["id"] for one in self.stores.notes.between(NAME) if one["text"] == text)

    def sites(self, **options):
        return {one["site"]: one for one in ranking(self.weeks, [], **options)["sites"]}

    def label(self, record, label, reviewer):
        checked = checked_labels(self.model.predictor, [Label(record=record, label=label)])
        self.stores.labels.add(NAME, checked, reviewer, 1)


@pytest.fixture
def user(model, tmp_path):
    return User(tmp_path, model)


def as_stored(rows):
    return sorted((row["site"], row["date"], row["text"]) for row in rows)


def test_overlapping_and_repeated_uploads_give_the_weeks_of_all_the_notes(user, model):
    first, second = DISTINCT[:130], DISTINCT[90:]
    assert user.add(first + first)["new"] == 130
    added = user.add(second)
    assert (added["new"], added["known"]) == (len(DISTINCT) - 130, 40)
    assert user.add(second) == added | {"new": 0, "known": len(second)}
    expected = model.predict(DISTINCT, until="2024-05-19")
    by_week = {(one["site"], one["window_start"]): one for one in expected}
    found = user.weeks.answers(date(2024, 1, 1), date(2024, 5, 19))
    assert len(found) == len(expected)
    assert all(by_week[one["site"], one["window_start"]].items() <= one.items() for one in found)
    for site in user.sites(until=date(2024, 5, 19), shown=52).values():
        assert all(
            one.items() <= by_week[site["site"], one["window_start"]].items()
            for one in site["weeks"][:-1]
        )
    assert user.change(changes.Removal, upload=1)["notes"] == 90
    assert user.stored() == as_stored(second)
    user.change(changes.Removal, upload=added["upload"])
    assert user.stored() == [] and user.stores.sites.names(NAME) == {}


def test_a_future_date_and_a_misspelt_site_wait_and_faulty_rows_are_named(user):
    good, soon = notes(TRIVIAL, site="Harbour flats"), str(date.today() + timedelta(30))
    odd = notes([GRAVE], site="Harbor flats") + notes([GRAVE], soon, "Harbour flats")
    added = user.add(good + odd + notes([GRAVE], site="") + notes([GRAVE], day=""))
    assert [one["row"] for one in added["set_aside"]] == [5, 6]
    assert sorted(one["row"] for one in added["questioned"]) == [3, 4]
    assert user.stored() == as_stored(good)
    assert user.add(odd, confirm=True)["new"] == 2
    assert ranking(user.weeks, [])["as_of"] == "2024-03-06"  # the future note moves nothing


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("north bridge", "north brdige", True),
        ("northbridge", "north-bridge", True),
        ("东区一期工程", "东区二期工程", False),
        ("block a", "block b", False),
        ("site 1328", "site 1329", False),
        ("northgate", "southgate", False),
    ],
)
def test_only_slips_of_the_hand_are_questioned(one, other, expected):
    assert is_slip(one, other) is expected


def test_a_corrected_file_leaves_only_the_corrected_data(user):
    right = notes([*TRIVIAL, GRAVE])
    again = [right[0] | {"text": TRIVIAL[0].upper()}]
    user.add([*right[:3], right[3] | {"date": "2023-03-06"}, *again])
    assert user.add(right + again)["replaced"] == 1 and user.stored() == as_stored(right)
    other = notes(PRAISE, site="B")
    assert user.add(other, replace=2)["removed"] == 4 and user.stored() == as_stored(other)
    with pytest.raises(SiteriskError, match="no upload 2"):
        user.add(right, replace=2)
    assert user.stored() == as_stored(other)


def test_a_weekly_file_of_the_same_remarks_replaces_nothing(user):
    days = [row for day in range(1, 12) for row in notes([TRIVIAL[0]], f"2024-03-{day:02}")]
    user.add(days[:10])
    added = user.add(days[1:])
    assert (added["replaced"], added["resembles"], len(user.stored())) == (None, 1, 11)
    assert user.add([*days[1:10], days[10] | {"date": "2024-03-18"}])["replaced"] is None


def test_a_file_whose_only_site_was_misspelt_is_replaced_by_the_right_one(user):
    user.add(notes(TRIVIAL, site="Harbor flats"))
    assert user.add(right := notes(TRIVIAL, site="Harbour flats"))["replaced"] == 1
    assert user.stored() == as_stored(right)


def test_two_sites_with_like_names_keep_their_equal_checklists(user):
    user.add(notes(TRIVIAL, site="Eastfield"))
    user.add(notes(TRIVIAL, site="Westfield"), confirm=True)
    for site in ("Eastfield", "Westfield"):
        user.add(notes(TRIVIAL, "2024-03-13", site))
    assert len(user.stored()) == 12


def test_notes_may_get_their_ids_later_and_two_inspectors_may_both_count_from_one(user):
    user.add(notes(TRIVIAL))
    numbered = [row | {"id": at} for at, row in enumerate(notes(TRIVIAL))]
    assert user.add(numbered)["new"] == 0
    user.add([numbered[0] | {"text": GRAVE}])
    assert user.stored() == as_stored(notes([GRAVE, *TRIVIAL[1:]]))
    theirs = [row | {"id": at} for at, row in enumerate(notes(PRAISE[:3]))]
    assert user.add(theirs)["ids_ignored"] and len(user.stored()) == 6


def test_an_id_corrects_its_note_unless_the_file_numbers_its_rows_afresh(user):
    first = [row | {"id": at} for at, row in enumerate(notes([TRIVIAL[0], TRIVIAL[0]]))]
    user.add(first)
    added = user.add([first[1] | {"text": GRAVE}])
    assert added["corrected"] == 1 and [one[2] for one in user.stored()] == [TRIVIAL[0], GRAVE]
    assert user.add(first)["corrected"] == 0 and GRAVE in user.stored()[1]  # a stale export
    user.change(changes.Removal, upload=added["upload"])
    assert user.stored() == as_stored(first)
    later = [row | {"id": at} for at, row in enumerate(notes(PRAISE[:2], "2024-03-13"))]
    assert user.add(later)["ids_ignored"] and user.stored() == as_stored(first + later)


def test_a_correction_and_an_erasure_outlast_the_old_file(user):
    rows = notes([*TRIVIAL, GRAVE])
    user.add(rows)
    assert user.sites()["A"]["running_week"]["risk_level"] == "high"
    user.change(changes.Correction, note=user.id_of(GRAVE), text=PRAISE[0])
    user.eraser().notes([user.id_of(TRIVIAL[0])])
    assert user.add(rows)["new"] == 0
    assert user.stored() == as_stored(notes([*TRIVIAL[1:], PRAISE[0]]))
    assert user.sites()["A"]["running_week"]["risk_level"] == "low"
    user.eraser().notes([user.id_of(PRAISE[0])])
    user.change(changes.Renaming, site="A", name="Annexe")
    assert user.add(notes([TRIVIAL[0], PRAISE[0]], site="Annexe"))["new"] == 0


def test_an_erased_label_takes_its_note_and_the_weeks_label_along(user, tmp_path):
    secret = "Zebedee Quill left litter by the canteen"
    user.add(notes([secret, GRAVE]))
    week = user.weeks.week("A", date(2024, 3, 6), date.today())
    user.label(week["record"], {"level": "high"}, "a")
    user.label(week["record"] | {"text": secret}, "amber", "a")
    user.label(notes([GRAVE], "2023-03-06")[0], "red", "a")
    assert user.eraser().notes_of({2}) == 2
    assert user.stored() == as_stored(notes([GRAVE]))
    assert user.eraser().notes([user.id_of(GRAVE)]) == 0  # the label is of another year's note
    assert not any(b"Zebedee" in path.read_bytes() for path in tmp_path.glob(".siterisk/*.db*"))


def test_sites_are_renamed_merged_parted_and_closed(user):
    user.add(notes(TRIVIAL, site="Quay") + notes([TRIVIAL[0], GRAVE], site="Pier"))
    with pytest.raises(SiteriskError, match="merge them"):
        user.change(changes.Renaming, site="pier", name="quay")
    user.change(changes.Renaming, site="pier", name="quay", merge=True)
    assert user.stored() == as_stored(notes([*TRIVIAL, GRAVE], site="Quay"))
    user.change(changes.Renaming, site="Pier", name="Pier")
    assert len(user.stored()) == 5
    user.change(changes.Renaming, site="Pier", name="Jetty")
    user.add(notes(PRAISE[:1], site="Pier") + notes([GRAVE], site="Jetty"))
    assert user.sites()["Jetty"]["running_week"]["note_count"] == 3
    user.change(changes.Closing, site="Jetty")
    assert list(user.sites()) == ["Quay"] and len(user.stored()) == 6
    assert "is closed" in user.add(notes([PRAISE[1]], site="Pier"))["questioned"][0]["reason"]


def test_mondays_notes_do_not_hide_last_weeks_worst_site(user):
    monday = date.today() - timedelta(date.today().weekday())
    ago = [str(monday - timedelta(days)) for days in (0, 3, 10, 17, 400)]
    user.add(
        notes([GRAVE], ago[1], "Worst")
        + notes(TRIVIAL, ago[2], "Worst")
        + notes(TRIVIAL, ago[0], "Early")
        + notes([GRAVE, f"{GRAVE} again"], ago[2], "Early")
        + notes(TRIVIAL, ago[3], "Silent")
        + notes([GRAVE], ago[4], "Silent")
    )
    worst, early, silent = user.sites().values()
    assert (worst["site"], worst["rank"], worst["rank_change"], worst["trend"]) == (
        "Worst",
        1,
        1,
        "rising",
    )
    assert (worst["last_week"]["risk_level"], worst["running_week"]) == ("high", None)
    assert early["running_week"]["risk_level"] == "low" and not early["quiet"]
    assert (silent["quiet"], silent["rank"], silent["last_note"]) == (True, None, ago[3])


def test_a_new_champion_grades_the_stored_notes_again(user, model, encoder, tmp_path):
    odd = [f"Pigeons nesting near the hoist, bay {bay}" for bay in range(40)]
    user.add(notes(odd[:1]))
    before = user.sites()["A"]["score"]
    labels = as_labels((text, {"grade": "red"}) for text in odd)
    child = fit_sites(tmp_path / "child", encoder, labels=labels, parent=model.predictor.bundle)
    after = User(tmp_path, Model(child.predictor, 2)).sites()["A"]["score"]
    assert before < after == child.predict(notes(odd[:1]))[0]["risk_score"]


def test_a_week_keeps_its_identity_when_a_late_note_joins_it(user):
    for texts, level in ((TRIVIAL, "low"), ([GRAVE], "high")):
        user.add(notes(texts))
        week = user.weeks.week("a", date(2024, 3, 6), date.today())
        user.label(week["record"], {"level": level}, "Reviewer 1")
    user.label(week["record"], {"level": "moderate"}, "Reviewer 2")
    assert len(user.stores.labels.standing(NAME)) == 2
    said = user.weeks.week("A", date(2024, 3, 4), date.today())["labels"]
    assert {one["reviewer"]: one["label"]["level"] for one in said} == {
        "Reviewer 1": "high",
        "Reviewer 2": "moderate",
    }


def test_dates_that_could_be_read_either_way_are_asked_about(user, encoder, tmp_path):
    week = [row for day in range(7, 12) for row in notes([GRAVE], f"09/{day:02}/2020")]
    with pytest.raises(SiteriskError, match="day-first or month-first"):
        user.add(week)
    past = write_rows(tmp_path / "past.csv", notes(TRIVIAL, "25/03/2020"))
    day_first = fit_sites(tmp_path / "model", encoder, attached={"notes": [past]})
    assert day_first.predict(week[:1])[0]["window_start"] == "2020-07-06"
    with pytest.raises(SiteriskError, match="day-first or month-first"):
        day_first.predict(week)


def test_the_report_shows_a_forecast_beside_what_happened_and_text_stays_text(user, tmp_path):
    user.add(DISTINCT + notes([f"{GRAVE} <script>"], "2024-05-14", "North bridge"))
    forecast = fit(tmp_path / "forecast", rows_of(simulated_log().columns), "site-forecast", {}, {})
    page = Report(user.weeks, [forecast], None, None).page()
    assert "Past forecasts" in page and "&lt;script&gt;" in page and "<script>" not in page
    columns = Report(user.weeks, [forecast], "north bridge", None).columns()
    expected = {one["site"]: one for one in forecast.predict(rows_of(simulated_log().columns))}
    assert columns["forecast_probability"] == [expected["North bridge"]["probability"]]
