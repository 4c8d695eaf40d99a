"""Finds the levels of severity, their order, and their coarser groupings."""

import re
from itertools import pairwise

from siterisk.classes.outcomes import Scale, needs_order
from siterisk.errors import SiteriskError
from siterisk.kinds.severity.terms import TERMS
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import Table
from training.classes.names import read_classes

MOST_LEVELS = 6

_MILDEST_FIRST = [
    r"near ?(miss|hit)|none|no|no harm|uninjured",
    r"(property|material) damage|damage",
    r"negligible|insignificant|trivial|very (low|minor)|vls",
    r"first ?aid|fac",
    r"low|minor|slight|light|mild|ls|轻伤|경상",
    r"medical( treatment| intervention| aid)?|mtc|(other )?recordable",
    r"moderate|medium|ms",
    r"restricted( work| duty)?|job transfer|rwc",
    r"days? away( from work)?|lost (time|workdays?|days?)|work ?day loss|lti",
    r"hospitali[sz](ed|ation)",
    r"serious|high|major|hs|重伤|중상",
    r"severe",
    r"very (high|severe|serious)|vhs|critical",
    r"permanent( disability)?|extreme",
    r"fatal(ity|ities)?|death|死亡|사망",
    r"catastrophic",
]
_FILLER = r"\b(injury|injuries|case|accident|incident|severity|only)\b|^\d+\W+|\W+\d+\W*$"
_NUMBERED = re.compile(r"([^\d-]*)(\d+(?:\.\d+)?)")


def _gravity(level: str) -> float | None:
    name = tidy(re.sub(r"[-_()]", " ", re.sub(_FILLER, " ", category_key(level))))
    places = []
    for part in re.split(r" or | ?/ ?", name):
        for place, pattern in enumerate(_MILDEST_FIRST):
            if re.fullmatch(pattern, part):
                places.append(float(place))
                break
            if re.fullmatch(rf"no[nt] ?({pattern})", part):
                places.append(place - 0.5)
                break
        else:
            return None
    return max(places)


def natural_order(levels: list[str]) -> list[str] | None:
    """Mildest first, where ordinary words or numbers say so beyond doubt."""
    places = [_gravity(level) for level in levels]
    numbered = [_NUMBERED.fullmatch(category_key(level)) for level in levels]
    if None in places and all(numbered) and len({found[1] for found in numbered if found}) == 1:
        places = [float(found[2]) for found in numbered if found]
    known = {place: level for place, level in zip(places, levels, strict=True) if place is not None}
    return [known[place] for place in sorted(known)] if len(known) == len(levels) else None


def read_levels(
    table: Table, target: str, given: list[str]
) -> tuple[list[str], bool, list[str | None]]:
    """The levels, whether their order is known, and each row's level."""
    levels, labels = read_classes(table, target, given, MOST_LEVELS, "level")
    ordered = given or natural_order(levels)
    return ordered or sorted(levels, key=category_key), ordered is not None, labels


def build_scales(
    levels: list[str], ordered: bool, given: list[list[list[str]]]
) -> dict[int, Scale]:
    """The model's own scale and every coarser one. Each keeps all the cuts of those below it."""
    count = len(levels)
    scales = {count: Scale(names=levels, group_of_level=list(range(count)))}
    if not ordered:
        if given:
            raise needs_order("The setting `scales`")
        return scales
    wanted = sorted((_cuts(groups, levels) for groups in given), key=len)
    for coarse, fine in pairwise(wanted):
        if not coarse < fine:
            raise SiteriskError(
                "The groupings in `scales` contradict each other. Give one for each size, "
                "and let each finer one only split the groups of the coarser."
            )
    # First halve the levels, then tell the gravest apart, then the mildest.
    preferred = [count // 2, count - 1, 1, *range(count - 2, 1, -1)]
    cuts: set[int] = set()
    for size in range(2, count):
        allowed = next((fine for fine in wanted if len(fine) >= size - 1), set(preferred))
        cuts.add(next(cut for cut in preferred if cut in allowed - cuts))
        groups = [sum(cut <= level for cut in cuts) for level in range(count)]
        scales[size] = Scale(names=TERMS[size], group_of_level=groups)
    return scales


def _cuts(groups: list[list[str]], levels: list[str]) -> set[int]:
    flat = [category_key(level) for group in groups for level in group]
    if flat != [category_key(level) for level in levels] or len(groups) < 2 or not all(groups):
        raise SiteriskError(
            f"The grouping {groups} in `scales` must split these levels, in this order, "
            f"into two or more groups: {', '.join(levels)}."
        )
    return {sum(map(len, groups[:end])) for end in range(1, len(groups))}
