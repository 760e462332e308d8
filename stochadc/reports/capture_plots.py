"""The picture that `stochadc analyze --plot` draws."""

from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stochadc.model.analysis import Analysis
from stochadc.model.analysis.health import Health
from stochadc.model.arrays import Floats, Ints
from stochadc.model.errors import InputError
from stochadc.model.fitting.spectrum import Tone, aliased
from stochadc.model.output_files import replacing

FORMATS = (".png", ".svg", ".pdf")
_POINTS = 4096


def plot_format(path: str | PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}")
    return suffix[1:]


def plot_analysis(analysis: Analysis, path: str | PathLike[str], title: str = "") -> None:
    """One panel each for the spectrum, DNL, INL and the comparators, as far as they were measured."""
    kind = plot_format(path)
    tone, linearity, health = analysis.tone, analysis.linearity, analysis.health
    count = bool(tone) + 2 * bool(linearity) + bool(health)
    figure = Figure(figsize=(9, 0.5 + 2.6 * count), layout="constrained")
    figure.suptitle("".join(letter if letter.isprintable() else " " for letter in title), parse_math=False)
    panels = iter(figure.subplots(count, squeeze=False)[:, 0])
    if tone:
        _spectrum(next(panels), tone, analysis.step)
    if linearity:
        _by_code(next(panels), linearity.codes, linearity.dnl, "DNL (LSB)")
        _by_code(next(panels), linearity.codes, linearity.inl, "INL, end points (LSB)")
    if health:
        _comparators(next(panels), health)
    with replacing(Path(path)) as scratch:
        figure.savefig(scratch, format=kind, dpi=120)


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
    offsets = 1e3 * (health.thresholds - health.levels[:, None]).ravel()
    bits = np.arange(len(offsets))
    axes.plot(bits, np.where(np.isfinite(offsets), offsets, np.nan), ".", markersize=3, rasterized=True)
    for flags, heights, style, name in (
        (health.noisy, offsets, "C1o", "noisy"),
        (health.dead, 0 * bits, "C3x", "dead"),
    ):
        axes.plot(bits[flags.ravel()], heights[flags.ravel()], style, fillstyle="none", label=f"{flags.sum()} {name}")
    axes.set(xlabel="comparator (bit of the word)", ylabel="offset (mV)")
    axes.set_title(f"σ = {1e3 * health.sigma:.3g} mV measured, {1e3 * health.declared_sigma:.3g} mV declared")
    axes.legend(loc="upper right", ncols=2)
    axes.grid(alpha=0.3)
