"""OSHA's Severe Injury Reports, as narratives with six accident types."""

import re
from collections import Counter
from collections.abc import Iterable

from pipelines.importers.base import Imported, Industries
from siterisk.errors import quoted
from siterisk.schema import RecordField
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import Table

# By the start of its OIICS 2.01 event code: the type, and what that edition's titles say there.
# Later editions give some of these codes other meanings, and then the title does not fit.
_EVENTS = {
    "1": (
        "other",
        r"person|animal|bite|sting|intentional|violen|self-|hitting|shooting|stabbing"
        r"|assault|threat|horseplay|gored|trampled|mauled",
    ),
    "2": (
        "other",
        r"vehic|road|transport|aircraft|rail|cycle|animal|pedestrian|water"
        r"|craft|capsiz|parachut|crash|collision",
    ),
    "24": ("struck-by", r"^pedestrian"),
    "3": ("other", r"fire|explosion|ignition|blasting"),
    "41": ("trip", r"^(slip|trip).* without fall"),
    "42": ("trip", r"^fall.* same level|^fall while sitting"),
    "43": ("fall", r"fall to lower level|^fall (from collapsing|through)"),
    "44": ("fall", r"jump.* (to lower level|from collapsing)"),
    "45": ("fall", r"curtailed"),
    "49": ("other", r"^fall, slip, trip, n\.e\.c"),
    "5": (
        "other",
        r"exposure|contact with (hot|cold)|inhalation|ingestion|drowning"
        r"|oxygen|choking|pressure|drugs|alcohol",
    ),
    "61": ("other", r"needlestick"),
    "62": ("struck-by", r"^struck (by|or run over)|^caught between rolling"),
    "625": ("struck-by", r"^injured by"),
    "63": ("other", r"^struck against|^stepped on"),
    "64": ("caught-in-between", r"^caught|^compressed|^entangled"),
    "65": ("caught-in-between", r"collaps|cave-in|engulf|landslide"),
    "66": ("other", r"^rubbed"),
    "67": ("other", r"^rubbed|vibration"),
    "69": ("other", r"^contact with objects"),
    "7": (
        "other",
        r"exertion|bodily|repetitive|motion|episode|prolonged|repeated|walking|running|standing"
        r"|sitting|kneeling|bending|climbing|boarding",
    ),
}
_UNSPECIFIED = {"9999", "40", "60", "4", "6", ""}
_CUTTING_EVENTS = ("625", "63")
_CUT = re.compile(r"amputations(?!, avulsions)|cuts, lacerations|puncture")
_COLUMNS = [
    "UPA",
    "EventDate",
    "Primary NAICS",
    "Final Narrative",
    "Event",
    "EventTitle",
    "NatureTitle",
]
_LISTED_MISFITS = 10


def accident_type(code: str, title: str, injury: str) -> str | None:
    """None where the title is not what OIICS 2.01 has under that code."""
    start = next((code[:size] for size in (3, 2, 1) if code[:size] in _EVENTS), None)
    if start is None or not re.search(_EVENTS[start][1], category_key(title)):
        return None
    is_cut = start in _CUTTING_EVENTS and _CUT.match(category_key(injury))
    return "cut" if is_cut else _EVENTS[start][0]


def import_file(chunks: Iterable[Table], industries: Industries) -> Imported:
    found = Imported(
        "osha-types", "accident-type", {"target": "accident_type", "text": "narrative", "id": "id"}
    )
    misfits: Counter[tuple[str, str]] = Counter()
    for table in chunks:
        days = RecordField(name="EventDate", type="date", dates="month-first").clean(table)
        employers = table.column("Employer") if table.find("Employer") else [""] * len(table)
        cells = zip(days, employers, *map(table.column, _COLUMNS), strict=True)
        for day, employer, number, _, naics, narrative, code, title, injury in cells:
            code, naics = _digits(code), _digits(naics)
            if not found.wants(industries, naics.startswith("23")):
                continue
            if code in _UNSPECIFIED and re.search(
                "unspecified|nonclassifiable|^$", category_key(title)
            ):
                found.left_out["with an unspecified event"] += 1
            elif not category_key(narrative):
                found.left_out["without a narrative"] += 1
            elif (name := accident_type(code, title, injury)) is None:
                misfits[code, tidy(title)] += 1
            else:
                text = _without(employer, narrative)
                row = {"id": _digits(number), "date": day, "naics": naics, "narrative": text}
                found.rows.append(row | {"accident_type": name})
    if misfits:
        found.left_out["whose event code and title do not fit OIICS 2.01"] = misfits.total()
        found.notes.append(
            "OSHA's later years use a newer edition of the codes. The commonest misfits:"
        )
        found.notes += [
            f"  {quoted(code)} {quoted(title, 90)}: {count:,}"
            for (code, title), count in misfits.most_common(_LISTED_MISFITS)
        ]
    return found


def _digits(cell: str) -> str:
    """A spreadsheet may have saved a code as a number, with thousands marks."""
    return re.sub(r"[., ](?=\d{3})", "", category_key(cell))


def _without(employer: str, narrative: str) -> str:
    """A short name could be an ordinary word."""
    name, text = tidy(employer), tidy(narrative)
    if len(name.split()) < 2 or name.casefold() not in text.casefold():
        return text
    return re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "the employer", text, flags=re.IGNORECASE)
