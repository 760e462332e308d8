"""The panels of `Analysis.plot`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stochadc.model.arrays import Floats, Ints
from stochadc.model.fitting.spectrum import Tone, aliased
from stochadc.model.spec.units import prefixed_unit, quantity

from .health import Health
from .linearity import Linearity

_POINTS = 4096  # more than a page is wide in pixels


def plot_measurements(
    tone: Tone | None, step: int, linearity: Linearity | None, health: Health | None, title: str
) -> Figure:
    count = bool(tone) + 2 * bool(linearity) + bool(health)
    figure = Figure(figsize=(9, 0.5 + 2.6 * count), layout="constrained")
    figure.suptitle("".join(letter if letter.isprintable() else " " for letter in title), parse_math=False)
    panels = iter(figure.subplots(count, squeeze=False)[:, 0])
    if tone:
        _spectrum(next(panels), tone, step)
    if linearity:
        _by_code(next(panels), linearity.codes, linearity.dnl, "DNL (LSB)")
        _by_code(next(panels), linearity.codes, linearity.inl, "INL, end points (LSB)")
    if health:
        _comparators(next(panels), health)
    return figure


def _spectrum(axes: Axes, tone: Tone, step: int) -> None:
    floor = max(float(np.median(tone.spectrum_dbc)), -200) - 20
    axes.plot(np.linspace(0, 0.5 / step, len(tone.spectrum_dbc)), tone.spectrum_dbc, linewidth=0.6)
    axes.vlines(tone.frequency / step, floor, 0, color="C1")
    for order, level in tone.harmonics_dbc.items():
        place = aliased(order * tone.frequency) / step, level
        axes.annotate(str(order), place, xytext=(0, 3), textcoords="offset points", ha="center", color="C3", size=8)
    axes.set(xlabel="frequency / sample rate", ylabel="power (dBc)", ylim=(floor, 5))
    axes.set_title(f"SNDR {tone.sndr_db:.2f} dB, SFDR {tone.sfdr_db:.2f} dB, ENOB {tone.enob:.2f} at this amplitude")
    axes.grid(alpha=0.3)


def _by_code(axes: Axes, codes: Ints, values: Floats, label: str) -> None:
    if len(codes) > _POINTS:
        # The envelope looks the same as every point would, and stays quick to draw.
        starts = np.arange(_POINTS) * len(codes) // _POINTS
        axes.fill_between(codes[starts], np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts))
    else:
        axes.plot(codes, values, linewidth=0.7, drawstyle="steps-mid")
    axes.set(xlabel="code", ylabel=label)
    axes.grid(alpha=0.3)


def _comparators(axes: Axes, health: Health) -> None:
    factor, unit = prefixed_unit(health.sigma, health.unit)
    offsets = factor * (health.thresholds - health.levels[:, None]).ravel()
    bits = np.arange(len(offsets))
    axes.plot(bits, np.where(np.isfinite(offsets), offsets, np.nan), ".", markersize=3, rasterized=True)
    for flags, heights, style, name in (
        (health.noisy, offsets, "C1o", "noisy"),
        (health.dead, 0 * bits, "C3x", "dead"),
    ):
        axes.plot(bits[flags.ravel()], heights[flags.ravel()], style, fillstyle="none", label=f"{flags.sum()} {name}")
    axes.set(xlabel="comparator (bit of the word)", ylabel=f"offset ({unit})")
    measured, declared = (quantity(sigma, health.unit) for sigma in (health.sigma, health.declared_sigma))
    axes.set_title(f"σ = {measured} measured, {declared} declared")
    axes.legend(loc="upper right", ncols=2)
    axes.grid(alpha=0.3)
