"""Draws the reports' figures as SVG."""

import warnings
from collections.abc import Callable
from io import StringIO
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from training.contract import TrialRecord

BLUE, GREY = "#1f5fa8", "#8a93a0"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' names may hold dollar signs
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "siterisk",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


def svg(draw: Callable[[Axes], object], height: float = 3.4, left: float = 0.12) -> str:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(6.4, height))
        figure.subplots_adjust(left, 0.55 / height, 0.97, 1 - 0.15 / height)
        draw(figure.subplots())
        text = StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def shortened(name: str) -> str:
    return name if len(name) <= 30 else name[:29] + "…"


def bars(values: dict[str, float], axis_label: str) -> str:
    def draw(axes: Axes) -> None:
        axes.barh(range(len(values)), list(values.values()), color=BLUE)
        axes.set_yticks(range(len(values)), [shortened(name) for name in values])
        axes.set_xlabel(axis_label)
        axes.invert_yaxis()

    return svg(draw, height=0.9 + 0.25 * len(values), left=0.35)


def calibration_figure(
    bins: list[dict[str, float]], across: str = "Predicted probability", up: str = "Observed share"
) -> str:
    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color=GREY)
        predicted, observed = ([row[key] for row in bins] for key in ("predicted", "observed"))
        axes.plot(predicted, observed, "o-", color=BLUE)
        axes.set(xlabel=across, ylabel=up)

    return svg(draw)


def search_figure(trials: list[TrialRecord]) -> str:
    def draw(axes: Axes) -> None:
        for name in dict.fromkeys(trial.contender for trial in trials):
            own = [trial for trial in trials if trial.contender == name and not trial.pruned]
            axes.plot([one.number for one in own], [one.loss for one in own], "o", label=name)
        axes.set(xlabel="Trial", ylabel="Validation loss")
        if trials:
            axes.legend(ncols=2, fontsize=8, loc="upper right")

    return svg(draw)
