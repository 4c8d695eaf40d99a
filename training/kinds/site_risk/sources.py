"""Parses a site-risk model's files: accidents, past notes, rules and example notes."""

from collections import Counter

from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.kinds.site_risk.grader.graded import GRADES
from siterisk.kinds.site_risk.labels import read_label
from siterisk.kinds.site_risk.search.rules import ACCIDENT, NOTE, PLAIN_LISTS, RISK_LEVELS
from siterisk.kinds.site_risk.settings import SiteData
from siterisk.kinds.site_risk.windows import DATE, SITE, TEXT, note_days, windows_of
from siterisk.schema import RecordField, RecordSchema
from siterisk.tables.cells import category_key, date_order, fold, tidy
from siterisk.tables.table import Table
from siterisk.text.keywords import shipped_stop_words
from training.contract import Attached, ColumnRole, DataSet, ParsedData
from training.text.columns import text_column

_FEWEST_ACCIDENTS = 10
# Workspaces from release 0.1.0 hold these in their rules.
_UNUSED_LISTS = ("praise", "fault", *(f"{NOTE} {level}" for level in RISK_LEVELS))
_EXAMPLES = [
    "No guard rail at the stair void.",
    "Walkways clear and tidy.",
    "Cables across the floor.",
]


def parse_sites(accidents: Table, attached: Attached, settings: SiteData) -> ParsedData:
    if len(settings.levels) not in (0, len(GRADES)):
        raise SiteriskError(
            "`--levels` takes three grades: for praise, a hazard and a grave hazard."
        )
    own_grades = dict(zip(map(category_key, settings.levels), GRADES, strict=False))
    remarks: list[str] = []
    reports, roles = _accidents(accidents, settings, remarks)
    files = attached.get("notes", [])
    written = {cell for table in files for cell in table.column(settings.date)}
    dates = RecordField(name=DATE, type="date", dates=settings.dates or date_order(written))
    sites = RecordField(
        name=SITE, type="category", values=[f"Site {letter}" for letter in "ABCDEFGH"]
    )
    schema = RecordSchema(
        fields=[sites, dates, RecordField(name=TEXT, type="text", values=_EXAMPLES)]
    )

    notes = Table({name: [] for name in schema.names}, 0)
    grades: list[str | None] = []
    for table in files:
        own = table.renamed({settings.site: SITE, settings.date: DATE, settings.note: TEXT})
        windows_of(own, note_days(own, dates), 7, None)  # a faulty row stops us here
        column = table.require(settings.grade) if settings.grade else table.find("grade")
        column = None if fold(column or "") in map(fold, settings.ignore) else column
        grades += _grades(table, column, own_grades) if column else [None] * len(table)
        for name, cells in schema.clean(own).columns.items():
            notes.columns[name] += cells
        notes.length += len(table)
    texts = notes.columns[TEXT]
    graded = [row for row, grade in enumerate(grades) if grade and texts[row]]
    counts = Counter(grades[row] for row in graded)
    listed = ", ".join(f"{counts[grade]:,} {grade}" for grade in GRADES)
    remarks.append(f"Past notes: {len(notes):,}. Graded: {listed if graded else 'none'}.")
    data = DataSet(
        file=accidents.source or "",
        record_schema=schema,
        columns=roles,
        notes=remarks,
        facts={"rules": rule_lists(attached["rules"]), "grade_names": own_grades},
    )
    aside = {
        "accidents": reports,
        "notes": notes.take(sorted(set(range(len(notes))) - set(graded))),
        "examples": _examples(attached.get("examples", []), own_grades),
    }
    return ParsedData(data, notes.take(graded), [{"grade": grades[row]} for row in graded], aside)


def _accidents(
    table: Table, settings: SiteData, remarks: list[str]
) -> tuple[Table, list[ColumnRole]]:
    target = table.require(settings.target) if settings.target else None
    id_column = table.require(settings.id) if settings.id else table.find("id")
    others = {*filter(None, [target, id_column, *map(table.find, settings.ignore)])}
    text = text_column(table, settings.text, others)
    kept = [row for row, cell in enumerate(table.columns[text]) if category_key(cell)]
    if len(kept) < _FEWEST_ACCIDENTS:
        raise SiteriskError(
            f"{table.source} has {len(kept)} accident reports. Bring at least {_FEWEST_ACCIDENTS}."
        )
    remarks.append(
        f"Accidents: {len(kept):,}. Rows without a report, not used: {len(table) - len(kept):,}."
    )
    table, spelling, seen = table.take(kept), {"": ""}, Counter[str]()
    ids = []
    for row, line in enumerate(table.lines or ()):
        given = tidy(table.columns[id_column][row]) if id_column else ""
        seen[key := category_key(given)] += 1
        # Several victims of one accident may share its number.
        ids.append(
            f"row {line}" if not key else given if seen[key] == 1 else f"{given} ({seen[key]})"
        )
    cells = table.columns[target] if target else [""] * len(table)
    columns = {
        "id": ids,
        "type": [spelling.setdefault(category_key(cell), tidy(cell)) for cell in cells],
        "text": list(map(tidy, table.columns[text])),
    }
    roles = {id_column: "id", target: "type", text: "report"}
    described = [ColumnRole(name=name, role=roles.get(name, "ignored")) for name in table.columns]
    return Table(columns, len(table)), described


def _grades(table: Table, column: str, own_grades: dict[str, str]) -> list[str | None]:
    cells, found = table.columns[column], {}
    for cell in dict.fromkeys(cells):
        try:
            found[cell] = read_label(cell, own_grades)["grade"] if category_key(cell) else None
        except SiteriskError as error:
            remedy = "Or name your three grades, praise first, with `--levels`"
            raise table.fault(cells.index(cell), column, f"{error} {remedy}") from None
    return [found[cell] for cell in cells]


def _examples(files: list[Table], own_grades: dict[str, str]) -> Table:
    pairs = [
        (text, grade)
        for table in files
        for text, grade in zip(
            table.column(TEXT), _grades(table, table.require("grade"), own_grades), strict=True
        )
        if grade and category_key(text)
    ]
    return Table(
        {TEXT: [text for text, _ in pairs], "grade": [grade for _, grade in pairs]}, len(pairs)
    )


def rule_lists(files: list[Table]) -> dict[str, list[str]]:
    names = [*PLAIN_LISTS, *(f"{ACCIDENT} {level}" for level in RISK_LEVELS)]
    lists: dict[str, list[str]] = {name: [] for name in names}
    lists["stop word"] += sorted(shipped_stop_words())
    for table in files:
        for row, (cell, terms) in enumerate(
            zip(table.column("list"), table.column("terms"), strict=True)
        ):
            name = fold(cell)
            if name in _UNUSED_LISTS:
                continue
            if name not in lists and not name.startswith((f"{NOTE} ", f"{ACCIDENT} ")):
                problem = f"{quoted(cell)} is no list. {suggest(name, names)}"
                raise table.fault(row, "list", problem.rstrip("."))
            found = (term.strip() for term in fold(terms).split(";"))
            lists.setdefault(name, []).extend(term for term in found if term.strip("*"))
    return lists
