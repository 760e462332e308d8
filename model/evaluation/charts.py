"""A chart: named curves with their axes, which can be drawn at a journal's column width or written as a table."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Floats

from .risks import Measured

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

HARDWARE, BOUND, CALIBRATED = "generated core", "CRLB", ", calibrated"
_COLUMN_INCHES, _AXES_INCHES, _LEGEND_ROW_INCHES, _POINTS = 3.5, 2.3, 0.17, 8
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_BLUE, _COLOURS = "#0072B2", ["#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]
_OWN: dict[str, Any] = {"color": _BLUE, "linewidth": 1.4}
_LIMIT: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 0.8, "zorder": 3}
_STYLES = {HARDWARE: _OWN, "this array": _OWN, "exact": _OWN, BOUND: _LIMIT, "eq. 29": _LIMIT}
# A curve of fewer points has markers and error bars, and one of more than the second number a thin line.
_FEW_POINTS, _MANY_POINTS = 20, 1000


class Curve(NamedTuple):
    x: Floats
    y: Floats
    error: Floats | None = None  # standard errors, if the points were sampled

    @classmethod
    def measured(cls, x: ArrayLike, points: Iterable[Measured]) -> Curve:
        values, errors = np.array(list(points)).reshape(-1, 2).T
        return cls(np.asarray(x, dtype=float), values, errors)


Curves = dict[str, Curve]


def scaled(curves: Curves, *, x: float = 1.0, y: float = 1.0) -> Curves:
    return {
        name: Curve(curve.x * x, curve.y * y, None if curve.error is None else curve.error * y)
        for name, curve in curves.items()
    }


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """Error bars and bands are one standard error."""

    title: str
    xlabel: str
    ylabel: str
    curves: Curves
    log_x: bool = False
    log_y: bool = False
    ylim: tuple[float, float] | None = None
    steps: bool = False
    bars: Sequence[str] = ()  # if given, each point of the one curve is a bar of that name
    marks: Mapping[str, float] = field(default_factory=dict)  # named upright lines
    blind: Sequence[Sequence[float]] = ()  # stretches of x to shade

    def __repr__(self) -> str:
        return f"<Chart {self.title!r}: {', '.join(self.curves)}>"

    def csv(self) -> str:
        """A row for each point of each curve."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["curve", self.xlabel, self.ylabel, "standard error"])
        for name, (x, y, error) in self.curves.items():
            errors = [""] * len(y) if error is None else error.tolist()
            writer.writerows((name, *point) for point in zip(self.bars or x.tolist(), y.tolist(), errors, strict=True))
        return text.getvalue()

    def plot(self) -> Figure:
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained")
        axes = figure.subplots()
        (self._draw_bars if self.bars else self._draw_curves)(axes)
        axes.set_title(self.title, size=_POINTS + 1)
        axes.tick_params(labelsize=_POINTS)
        for text in (axes.xaxis.label, axes.yaxis.label, axes.xaxis.offsetText, axes.yaxis.offsetText):
            text.set_fontsize(_POINTS)
        axes.spines[["top", "right"]].set_visible(False)
        handles, labels = axes.get_legend_handles_labels()
        rows = 0
        if len(labels) > 1:
            # Below the axes, a legend can cover no curve.
            columns = int(np.clip(54 // (max(map(len, labels)) + 5), 1, 4))
            figure.legend(
                handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=_POINTS - 1
            )
            rows = -(-len(labels) // columns)
        figure.set_size_inches(_COLUMN_INCHES, _AXES_INCHES + rows * _LEGEND_ROW_INCHES)
        return figure

    def _draw_bars(self, axes: Axes) -> None:
        ((_, values, errors),) = self.curves.values()
        axes.barh(self.bars, values, min(0.7, 0.2 * len(values)), xerr=errors, color=_BLUE)
        for place, (value, end) in enumerate(zip(values, values + (0 if errors is None else errors), strict=True)):
            axes.annotate(
                f"{value:z.2f}", (max(end, 0), place), (3, 0), textcoords="offset points", va="center", size=_POINTS
            )
        axes.set(xlabel=self.ylabel, xmargin=0.18, ylim=(len(values) - 0.5, -0.5))

    def _draw_curves(self, axes: Axes) -> None:
        from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

        others = [name for name in self.curves if name not in _STYLES and not name.endswith(CALIBRATED)]
        for name, (x, y, error) in self.curves.items():
            family = name.removesuffix(CALIBRATED)
            style = _STYLES.get(family) or {"color": _COLOURS[others.index(family)], "linewidth": 1.0}
            style = style | ({"linestyle": ":"} if family != name and family in self.curves else {})
            style |= {"linewidth": 0.4} if len(x) > _MANY_POINTS else {"linewidth": 0.8} if self.steps else {}
            if error is not None and len(x) < _FEW_POINTS:
                axes.errorbar(x, y, error, label=name, marker="o", markersize=2.5, capsize=1.5, **style)
                continue
            axes.plot(x, y, label=name, drawstyle="steps-mid" if self.steps else "default", **style)
            if error is not None:
                axes.fill_between(x, y - error, y + error, color=style["color"], alpha=0.2, linewidth=0)
        for name, place in self.marks.items():
            axes.axvline(place, label=name, **_LIMIT)
        for number, (low, high) in enumerate(self.blind):
            axes.axvspan(low, high, color="grey", alpha=0.15, linewidth=0, label=None if number else "blind")
        axes.set(xlabel=self.xlabel, ylabel=self.ylabel)
        axes.set(xscale="log" if self.log_x else "linear", yscale="log" if self.log_y else "linear")
        if self.ylim:
            axes.set_ylim(self.ylim)
        for axis, (low, high) in ((axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim())):
            if axis.get_scale() == "log" and high < 1000 * low:
                axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 5, 7)))
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(NullFormatter())
        if not self.log_x:
            whole = all((curve.x % 1 == 0).all() for curve in self.curves.values())
            axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1))
        axes.grid(alpha=0.25)
