"""Sums up the seeds of each part of `benchmarks.learning` as rows of a table."""

import numpy as np

from benchmarks.rounds import REVIEWERS, SOURCES


def mean(results: list[dict], *path) -> float:
    def at(found):
        for step in path:
            found = found[step]
        return found

    return float(np.mean(list(map(at, results))))


def true_rows(name: str, results: list[dict]) -> list[list]:
    start, added = (mean(results, part, "loss") for part in ("start", "add"))
    served, runs = mean(results, "rounds", -1, "loss"), sum(one["runs"] for one in results)
    gaps = [one["rounds"][-1]["loss"] - one["add"]["loss"] for one in results]
    share = f"{(start - served) / (start - added):.0%}"
    if len(results) > 1:
        share += f" ± {np.std(gaps, ddof=1) / len(gaps) ** 0.5 / (start - added):.0%}"
    aside = sum(sum(one["aside"].values()) for one in results)
    labels = len(results) * SOURCES[name].rounds * SOURCES[name].each
    rejected = f"{sum(one['rejected'] for one in results)} of {runs}"
    losses = (f"{one:.4f}" for one in (start, served, added))
    return [[name, *losses, share, rejected, f"{aside:,} of {labels:,}"]]


def bad_rows(name: str, results: list[dict]) -> list[list]:
    start, alone = mean(results, "start", "loss"), mean(results, "alone", "rounds", -1, "loss")
    third, rows = SOURCES[name].rounds * SOURCES[name].each / 3, []
    for title in list(results[0])[1:]:
        worst = max(
            step["loss"] / one["start"]["loss"] - 1
            for one in results
            for step in one[title]["rounds"]
        )
        gain = (start - mean(results, title, "rounds", -1, "loss")) / (start - alone)
        bad, *good = (
            np.mean([one[title]["aside"].get(who, 0) for one in results]) for who in REVIEWERS
        )
        rows.append(
            [
                name,
                title,
                f"{gain:.0%}",
                f"{worst:+.1%}",
                f"{bad / third:.0%}",
                f"{np.mean(good) / third:.0%}",
            ]
        )
    return rows


def gate_rows(name: str, results: list[dict]) -> list[list]:
    harm, stopped = np.array([pair for one in results for pair in one["versions"]]).T
    bands = np.digitize(harm, [0.01, 0.05, 0.1])
    return [
        [name, *(f"{stopped[bands == at].sum():.0f} of {(bands == at).sum()}" for at in range(4))]
    ]


def queue_rows(name: str, results: list[dict]) -> list[list]:
    source, rows = SOURCES[name], []
    for way in ("random", "queue"):
        curve = [mean(results, way, "rounds", at, "accuracy") for at in range(source.rounds)]
        gap = f"{mean(results, way, 'calibration'):.3f}" if source.kind == "severity" else ""
        loss = mean(results, way, "rounds", -1, "loss")
        rows.append([name, way, " ".join(f"{one:.3f}" for one in curve), f"{loss:.4f}", gap])
    return rows


def service_rows(name: str, results: list[dict]) -> list[list]:
    return [
        [
            name,
            *(f"{one[part]['loss']:.4f}" for part in ("start", "served", "add")),
            one["outcomes"],
            one["seconds"],
        ]
        for one in results
    ]
