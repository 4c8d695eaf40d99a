from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siterisk.errors import RecordError
from siterisk.schema import RecordField
from siterisk.tables.cells import (
    AmbiguousCellError,
    category_key,
    date_order,
    read_date,
    read_number,
    to_text,
)
from siterisk.tables.table import Table


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_reads_back(number):
    assert read_number(to_text(number), ".") == number
    assert read_number(to_text(number).replace(".", ","), ",") == number


@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)))
def test_a_day_reads_the_same_in_every_spelling(day):
    for layout in ("%Y-%m-%d", "%Y/%m/%d 08:30", "%d/%m/%Y", "%d.%m.%y", "%d %B %Y", "%b %d, %Y"):
        assert read_date(day.strftime(layout), "day-first") == day
    assert read_date(day.strftime("%m/%d/%Y"), "month-first") == day


@given(st.text(max_size=30) | st.text("0123456789.,-+e/ :maj", max_size=14))
def test_any_text_is_a_value_nothing_or_ambiguous(text):
    for read, result_type in ((read_number, float), (read_date, date)):
        try:
            assert isinstance(read(text), result_type | None)
        except AmbiguousCellError as error:
            assert "could be" in str(error)


@pytest.mark.parametrize(
    ("text", "number"),
    [("1,234.5", 1234.5), ("1.234,5", 1234.5), ("$ 12", 12), ("3 000", 3000), ("inf", None)],
)
def test_numbers_as_people_write_them(text, number):
    assert read_number(text) == number


def test_two_readings_are_never_guessed_between():
    with pytest.raises(AmbiguousCellError, match="--dates day-first"):
        read_date("01/02/2024")
    with pytest.raises(AmbiguousCellError, match=r"1234 or 1\.234"):
        read_number("1,234")
    assert date_order(["01/02/2024", "13/02/2024"]) == "day-first"


def test_missing_has_many_spellings_but_none_is_a_category():
    assert {category_key(text) for text in (" ", "?", "N/A", "NaN", "NO VALUE FOUND")} == {""}
    assert category_key(" None") == "none"
    assert category_key("3.0") == category_key("3")


@given(st.lists(st.text("0123456789.e-+_ naif\uff11", max_size=6), min_size=1, max_size=3))
def test_a_column_read_at_once_is_the_same_as_cell_by_cell(cells):
    def parsed(cells):
        try:
            return RecordField(name="x", type="number").parse(Table({"x": cells}, len(cells)))
        except RecordError:
            return None

    one_by_one = parsed([*cells, "unknown"])
    assert parsed(cells) == (one_by_one and one_by_one[:-1])
