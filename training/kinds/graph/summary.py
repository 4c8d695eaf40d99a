"""What a graph bundle keeps for its report and for a retraining run."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pydantic import BaseModel

from training.reporting.figures import svg
from training.reporting.scores import Score

SUMMARY = "graph.json"
MOST_DRAWN = 15
_MOST_DOTS, _COLUMNS = 250, 5


class Comparison(BaseModel):
    rows: int
    graph: dict[str, Score]
    feed_forward: dict[str, Score]
    gain: Score  # the feed-forward network's log loss less the graph's

    @property
    def conclusion(self) -> str:
        if self.gain["low"] > 0:
            return "The graph helped"
        return "The graph did harm" if self.gain["high"] < 0 else "The graph did not clearly help"


class Groups(BaseModel):
    """The shape of one relation."""

    field: str
    count: int
    edges: int  # that it stands for
    unlinked: int
    largest: dict[str, list[int]]  # each group's rows by level


class Summary(BaseModel):
    served: list[dict[str, Any]]  # the parameters of each trial in the blend
    comparison: Comparison
    relations: list[Groups]


def groups_figure(groups: Groups, levels: list[str]) -> str:
    """Each group as a disc of its accidents, coloured by level."""
    colours = colormaps["YlOrRd"](np.linspace(0.25, 1, len(levels)))
    most = max([1, *map(sum, groups.largest.values())])
    rows = len(groups.largest) // _COLUMNS + bool(len(groups.largest) % _COLUMNS) or 1

    def draw(axes: Axes) -> None:
        for place, (name, counts) in enumerate(groups.largest.items()):
            dots = np.arange(max(1, round(sum(counts) * min(1, _MOST_DOTS / most))))
            ends = np.cumsum(counts[::-1]) / sum(counts) * len(dots)
            level = len(levels) - 1 - np.searchsorted(ends, dots + 0.5)
            radius, angle = 0.36 * np.sqrt(dots / _MOST_DOTS), dots * np.pi * (3 - 5**0.5)
            row, column = divmod(place, _COLUMNS)
            x, y = column + radius * np.cos(angle), 1.2 * row + radius * np.sin(angle)
            axes.scatter(x, y, s=9, c=colours[level], linewidths=0)
            label = f"{name if len(name) < 21 else name[:19] + '…'}\n{sum(counts):,}"
            axes.text(column, 1.2 * row + 0.42, label, ha="center", va="top", fontsize=7)
        axes.set(xlim=(-0.5, _COLUMNS - 0.5), ylim=(1.2 * rows - 0.45, -0.45), aspect="equal")
        axes.axis("off")
        keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours]
        axes.legend(
            keys, levels, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False
        )

    return svg(draw, height=0.7 + 1.45 * rows, left=0.03)
