"""The picture of a sweep: accuracy against area, with the frontier drawn through its best points."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

if TYPE_CHECKING:
    from .sweep import Sweep

_MOST_LABELS = 20


def frontier_figure(result: Sweep) -> Figure:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for points, label, marks, colour in (
        (result.scored, "every point", "o", "0.6"),
        (result.frontier, "frontier", "o-", "#0072B2"),
    ):
        areas, scores = [row[result.area] for row, _ in points], [score for _, score in points]
        axes.plot(areas, scores, marks, label=label, color=colour, drawstyle="steps-post", markersize=4)
    heights = [score for _, score in result.frontier]
    last = math.inf
    for row, score in reversed(result.frontier):
        if abs(score - last) < (max(heights) - min(heights)) / _MOST_LABELS:
            continue  # its label would run into the last one
        last = score
        text = _printable(", ".join(str(row[key]) for key in result.keys))
        place = row[result.area], score
        axes.annotate(text, place, xytext=(-4, 4), textcoords="offset points", ha="right", size=8, parse_math=False)
    axes.set_title(f"Labels: {', '.join(result.keys)}", size="medium", parse_math=False)
    axes.set(xlabel=result.area_label.replace("um2", "µm²"), xscale="log", xmargin=0.15, ymargin=0.1)
    axes.set_ylabel("simulated " + ("symbol error rate" if result.detects else "median ramp ENOB"))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:60])
