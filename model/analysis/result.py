"""What `analyze` found, as numbers, as text and as a picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from stochadc.model.arrays import Ints
from stochadc.model.fitting.spectrum import Tone
from stochadc.model.fitting.waveform import Stimulus
from stochadc.model.spec.units import quantity

from .health import Health
from .linearity import Linearity

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LISTED = 8


@dataclass(frozen=True, repr=False, kw_only=True)
class Analysis:
    """The measurements of one converter. A part that the record does not allow is None."""

    samples: int
    records: int
    stimulus: Stimulus
    tone: Tone | None  # of a sine; its frequencies are in cycles for every `step` samples
    step: int
    linearity: Linearity | None
    sparkle: Ints | None  # the numbers of the wild samples, counting on through the records
    full_scale: int | None  # in codes
    swing: float | None  # of the input, if it was given
    unit: str = "V"
    health: Health | None = None

    def __repr__(self) -> str:
        parts = [repr(part)[1:-1] for part in (self.tone, self.linearity, self.health) if part]
        return f"<Analysis of {self.samples} samples of a {self.stimulus.shape}. {'. '.join(parts)}>"

    def figures(self) -> dict[str, Any]:
        """Every result by name, as `--json` prints them. One that the record does not allow is None."""
        tone, linearity = self.tone, self.linearity
        fill = 2 * tone.amplitude / self.full_scale if tone and self.full_scale else None
        return {
            "signal": self.stimulus.shape,
            "samples": self.samples,
            "records": self.records,
            **{key: getattr(tone, key, None) for key in ("sndr_db", "enob", "snr_db", "sfdr_db", "thd_db")},
            "enob_full_scale": tone.enob - np.log2(fill) if tone and fill else None,
            "amplitude": tone and tone.amplitude,
            "amplitude_dbfs": fill and 20 * np.log10(fill),
            "frequency": tone and tone.frequency / self.step,
            "spur_frequency": tone and tone.spur_frequency / self.step,
            "harmonics_dbc": tone and tone.harmonics_dbc,
            "inl_max": linearity and np.abs(linearity.inl).max(),
            "inl_best_fit_max": linearity and np.abs(linearity.inl_best_fit).max(),
            "dnl_min": linearity and linearity.dnl.min(),
            "dnl_max": linearity and linearity.dnl.max(),
            "lsb_volts": linearity.lsb * self.swing if linearity and self.swing else None,
            "unit": self.unit,
            "sparkle": self.sparkle,
            "health": self.health and self.health.figures(),
            **{
                key: getattr(linearity, key, None) for key in ("sampling_error", "missing_codes", "codes", "dnl", "inl")
            },
        }

    def summary(self) -> str:
        """The figures as `stochadc analyze` prints them."""
        figures, shown = self.figures(), partial(quantity, unit=self.unit)
        lines = [
            f"{self.samples} samples of a {figures['signal']}" + f" in {self.records} records" * (self.records > 1)
        ]
        if self.tone:
            lines += _tone_lines(figures)
        if self.linearity:
            lines += _linearity_lines(figures)
        if figures["lsb_volts"]:
            lines.append(f"LSB     {shown(figures['lsb_volts'], digits=4)}")
        if self.sparkle is not None and len(self.sparkle):
            lines.append(f"Sparkle {_some(self.sparkle.tolist())} (wild samples, by number from 0; not in INL and DNL)")
        if health := figures["health"]:
            sigma = f"{shown(health['sigma'])} +/- {shown(health['sigma_error'], digits=2)}"
            declared, mean = shown(health["declared_sigma"]), shown(health["mean"], digits=2)
            lines.append(f"Offsets sigma {sigma} against {declared} declared, mean {mean}")
            noise, resolution = health["median_noise"], health["noise_resolution"]
            level = "under about " * (not noise > resolution) + shown(max(noise, resolution), digits=2)
            lines.append(f"Noise   {level} rms in the median comparator")
            for name in ("dead", "noisy", "unswept"):
                lines.append(f"{name.title():7} {_some([f'{level}.{column}' for level, column in health[name]])}")
            lines.append("Comparators are named level.number, from 0; --json gives each one's threshold and noise.")
        return "\n".join(lines)

    def plot(self, title: str = "") -> "Figure":
        """A panel each for the spectrum, DNL, INL and the comparators, as far as they were measured."""
        from .plots import plot_measurements

        return plot_measurements(self.tone, self.step, self.linearity, self.health, title)


def _tone_lines(figures: dict[str, Any]) -> Iterator[str]:
    level = "" if figures["amplitude_dbfs"] is None else f" ({figures['amplitude_dbfs']:.2f} dBFS)"
    yield f"Tone    {figures['frequency']:.6g} of the sample rate, amplitude {figures['amplitude']:.6g}{level}"
    yield f"SNDR    {figures['sndr_db']:.2f} dB"
    yield f"ENOB    {figures['enob']:.2f} from that SNDR, with no correction to full scale"
    if figures["enob_full_scale"] is not None:
        yield f"        {figures['enob_full_scale']:.2f} corrected to full scale"
    yield f"SNR     {figures['snr_db']:.2f} dB"
    yield f"SFDR    {figures['sfdr_db']:.2f} dBc, spur at {figures['spur_frequency']:.6g} of the sample rate"
    if orders := figures["harmonics_dbc"]:
        yield f"THD     {figures['thd_db']:.2f} dBc, of harmonics up to {max(orders)}"


def _linearity_lines(figures: dict[str, Any]) -> Iterator[str]:
    best = f"{figures['inl_best_fit_max']:.2f} from the best-fitting line"
    yield f"INL     {figures['inl_max']:.2f} LSB from the end points, {best}"
    codes = f"codes {figures['codes'][0]} to {figures['codes'][-1]}"
    yield f"DNL     {figures['dnl_min']:+.2f} to {figures['dnl_max']:+.2f} LSB over {codes}"
    yield f"        this record places each transition to {figures['sampling_error']:.2f} LSB rms"
    yield f"Missing {_some(figures['missing_codes'])}"


def _some(items: Sequence[object]) -> str:
    if not len(items):
        return "none"
    return f"{len(items)}: {', '.join(map(str, items[:_MOST_LISTED]))}{', ...' * (len(items) > _MOST_LISTED)}"
