"""What a cell's text means: missing, a category, a number or a date."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal

DateOrder = Literal["day-first", "month-first"]

# "None" and "unknown" are absent on purpose: both can be real categories.
_MISSING = frozenset(
    "|?|-|--|\u2013|\u2014|.|na|n/a|n.a.|#n/a|<na>|nan|nat|null|\\n|missing|no value found"
    "|not available|(blank)|#div/0!|#value!|#ref!|#num!|#name?".split("|")
)
_NO_QUANTITY = frozenset({"none", "unknown", "unk", "not applicable", "tbd"})
_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)[.,]0{1,2}")
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}([. '\u2019]\d{3})+(,\d*)?|\d*,\d+(e[-+]?\d+)?)"),
}
_THREE_DECIMALS_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMERIC_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?:[ t,].*)?")
_YEAR_FIRST_DATE = re.compile(r"(\d{4})[./年-] ?(\d{1,2})[./月-] ?(\d{1,2})(?:[ t日].*)?")
_EXCEL_DAY = re.compile(r"([2-5]\d{4})(?:[.,]\d+)?")  # 1954 to 2064
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")


class AmbiguousCellError(ValueError):
    """A cell with two readings. The message says how to settle it."""


def to_text(value: object) -> str:
    """A value from JSON, a spreadsheet or a DataFrame, as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else str(value)
    if isinstance(value, datetime) and value == value and value.time() == time():
        return value.date().isoformat()
    return str(value)


def tidy(text: str) -> str:
    return " ".join(text.split())


def fold(text: str) -> str:
    """The form in which two spellings of one name compare equal."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def _category_key(text: str) -> str:
    key = fold(text)
    if key in _MISSING:
        return ""
    whole = _WHOLE_WITH_ZEROS.fullmatch(key)
    return whole[1] if whole else key


_remembered_key = lru_cache(maxsize=16_384)(_category_key)


def category_key(text: str) -> str:
    """The folded category, or "" where the cell is missing."""
    return _remembered_key(text) if len(text) < 200 else _category_key(text)


def is_blank_quantity(key: str) -> bool:
    """Whether a category key says "no value" in a column of numbers or dates."""
    return not key or key in _NO_QUANTITY


def read_number(text: str, decimal: str | None = None) -> float | None:
    """The finite number in a cell, or None. `decimal` is the file's decimal mark, if known."""
    text = fold(text).replace("\u2212", "-").strip("$€£¥% ")
    if _THREE_DECIMALS_OR_THOUSANDS.fullmatch(text):
        if decimal is None and "," in text:
            raise AmbiguousCellError(
                f"could be {text.replace(',', '')} or {text.replace(',', '.')}. "
                "Write it one of those two ways"
            )
        decimal = decimal or "."
        text = text.replace(",", ".") if decimal in text else re.sub(r"[.,]", "", text)
    elif not _PLAIN_NUMBER.fullmatch(text):
        mark = next((mark for mark, form in _GROUPED.items() if form.fullmatch(text)), None)
        if mark is None:
            return None
        text = re.sub(rf"[^\de+{mark}-]", "", text).replace(",", ".")
    number = float(text)
    return number if math.isfinite(number) else None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that a file's unambiguous numbers agree on."""
    marks = {
        found[1]
        for cell in cells
        if (found := re.fullmatch(r"[-+]?[\d.,]*\d([.,])(\d{1,2}|\d{4,})", cell.strip()))
        and cell.count(found[1]) == 1
    }
    return marks.pop() if len(marks) == 1 else None


def date_order(cells: Iterable[str]) -> DateOrder | None:
    """The order that a column's dates prove, by holding a day above 12."""
    orders: set[DateOrder] = set()
    for cell in cells:
        if not cell[:4].isdigit() and (parts := _NUMERIC_DATE.fullmatch(category_key(cell))):
            if int(parts[1]) > 12:
                orders.add("day-first")
            elif int(parts[3]) > 12:
                orders.add("month-first")
    return orders.pop() if len(orders) == 1 else None


def read_date(text: str, order: DateOrder | None = None) -> date | None:
    """The calendar day in a cell, or None. The time of day is dropped."""
    return _read_date(text, order) if len(text) <= 100 else None


@lru_cache(maxsize=16_384)
def _read_date(text: str, order: DateOrder | None) -> date | None:
    text = fold(text)
    try:
        if parts := _EXCEL_DAY.fullmatch(text):
            return date(1899, 12, 30) + timedelta(int(parts[1]))
        if parts := _YEAR_FIRST_DATE.fullmatch(text):
            return date(*map(int, parts.groups()))
        if parts := _NUMERIC_DATE.fullmatch(text):
            return _read_numeric_date(parts, order or date_order([text]))
        if _MONTH_NAME.search(text) and len(re.findall(r"\d+", text)) >= 2:
            from dateutil import parser

            return parser.parse(text, dayfirst=True, ignoretz=True).date()
    except AmbiguousCellError:
        raise
    except (ValueError, OverflowError):
        return None
    return None


def _read_numeric_date(parts: re.Match[str], order: DateOrder | None) -> date:
    first, second, year = parts[1], parts[3], parts[4]
    if order is None and int(first) != int(second):
        raise AmbiguousCellError(
            "could be day-first or month-first. Write dates as YYYY-MM-DD, "
            "or give the option `--dates day-first` or `--dates month-first`"
        )
    day, month = (first, second) if order == "day-first" else (second, first)
    layout = "%d %m %Y" if len(year) == 4 else "%d %m %y"
    return datetime.strptime(f"{day} {month} {year}", layout).date()


def commonest_spellings(cells: Iterable[str]) -> list[str]:
    """One for each category, the commonest category first."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        spellings.setdefault(category_key(cell), cell)
    return [cell for key, cell in spellings.items() if key]
