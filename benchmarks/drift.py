"""How often real narratives are flagged as drift, against a profile of construction's."""

import numpy as np

from benchmarks.common import DATA, print_table, read_rows
from siterisk.tables.cells import category_key
from siterisk.tables.drift import Column

TRAINED, DRAWS = 2_000, 200


def narratives(name: str) -> list[str]:
    return [category_key(row["narrative"]) for row in read_rows(DATA / name)]


def main() -> None:
    random, rows = np.random.default_rng(1), []
    own, others = (
        narratives("severe_injuries.csv"),
        narratives("severe_injuries_other_industries.csv"),
    )
    results = {}
    for _ in range(DRAWS):
        own = [own[at] for at in random.permutation(len(own))]
        column = Column.of("text", own[:TRAINED]).trained(own[:TRAINED])
        for count in (100, 500):
            for title, share in {
                "Construction": 0,
                "Half of each": 0.5,
                "Other industries": 1,
            }.items():
                foreign = random.choice(len(others), int(share * count), replace=False)
                served = [others[at] for at in foreign] + own[TRAINED:][: count - len(foreign)]
                found = column.compare(column.count(served), count)
                results.setdefault((title, count), []).append(found)
    for (title, count), found in results.items():
        low, high = np.quantile([one["distance"] for one in found], [0, 1])
        flagged = sum(one["drifted"] for one in found)
        rows.append([title, count, f"{low:.2f} to {high:.2f}", f"{flagged} of {DRAWS}"])
    print_table(["Served", "Narratives", "Distance", "Flagged"], rows)


if __name__ == "__main__":
    main()
