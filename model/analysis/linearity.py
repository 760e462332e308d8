"""INL and DNL by code density: the more often a code occurs, the wider it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stochadc.model.arrays import Floats, Ints
from stochadc.model.errors import InputError
from stochadc.model.fitting.density import Density, measure_density
from stochadc.model.fitting.overview import Overview
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.waveform import NOT_ONE_PERIOD, Stimulus, steepness

MAX_CODES = 1 << 22
# The rms error in LSB that uneven sampling of the input may put into a transition.
COVERAGE_ERROR = 0.15
# Within this many times the noise of the input's ends, the histogram shows the noise and not the codes' widths.
_END_SIGMAS = 3
# So few samples beyond a transition may be mild sparkle, and do not show that the input reached it.
_FEWEST_BEYOND = 2
# The share of noisy records in which some code may stay empty by chance, and so be called missing.
_FALSE_MISSING = 0.1


@dataclass(frozen=True, repr=False)
class Linearity:
    """In LSB, the mean width of these codes. Those at the input's ends cannot be measured and are left out."""

    codes: Ints
    dnl: Floats
    inl: Floats  # of each code's upper edge, from the line through the first and last transition
    lsb: float  # as a share of the input's swing
    sampling_error: float  # rms, of a transition, from the record's finite length and its noise

    def __repr__(self) -> str:
        dnl = f"DNL {self.dnl.min():+.2f} to {self.dnl.max():+.2f}"
        return f"<Linearity of {len(self.codes)} codes: INL {np.abs(self.inl).max():.2f}, {dnl} LSB>"

    @property
    def missing_codes(self) -> Ints:
        return self.codes[self.dnl == -1]

    @property
    def inl_best_fit(self) -> Floats:
        edges = np.append(0, self.inl)
        places = np.arange(len(edges))
        return (edges - np.polynomial.Polynomial.fit(places, edges, 1)(places))[1:]


def code_densities(records: Sequence[tuple[Record, Stimulus]]) -> list[Density]:
    if not all(record.whole for record, _ in records):
        raise InputError("INL and DNL need whole codes, and these values have fractions")
    if not all(3 <= record.high - record.low < MAX_CODES for record, _ in records):
        raise InputError(f"INL and DNL need from 4 to {MAX_CODES} codes")
    return [measure_density(record, stimulus) for record, stimulus in records]


def measure_linearity(records: Sequence[tuple[Record, Stimulus]], densities: Sequence[Density]) -> Linearity:
    """Each record gives its own transitions, so their amplitudes may differ; the transitions are then averaged."""
    for (record, stimulus), density in zip(records, densities, strict=True):
        overview = Overview.of(record)
        keep = overview.unclipped & ~np.isin(overview.times, density.sparkle)
        if stimulus.wanders(overview.through(density.middles, density.lowest), keep):
            raise InputError(NOT_ONE_PERIOD)
    measured = [_transitions(density) for density in densities]
    first, stop = max(code for code, _ in measured), min(code + len(levels) for code, levels in measured)
    steps = stop - first - 1
    levels = np.array([own[first - code :][: max(steps + 1, 0)] for code, own in measured] if steps >= 2 else [[0.0]])
    if not (widths := np.ptp(levels, axis=1) / max(steps, 1)).all():
        raise InputError("no INL or DNL, since the input spans too few codes beside its noise")
    transitions = np.mean((levels - levels[:, :1]) / widths[:, None], axis=0)
    error = _sampling_error(records, densities, widths, steps)
    inl = (transitions - np.arange(steps + 1))[1:]
    return Linearity(np.arange(first, stop - 1), np.diff(transitions) - 1, inl, float(widths.mean()), error)


def _transitions(density: Density) -> tuple[int, Floats]:
    """The first code whose lower edge can be measured, and the edges from there on, as shares of the swing."""
    levels, below = density.edges, np.append(0, density.counts.cumsum())
    beyond = np.minimum(below, density.samples - below)
    usable = np.flatnonzero((beyond >= _FEWEST_BEYOND) & (np.minimum(levels, 1 - levels) > _END_SIGMAS * density.noise))
    levels = levels[usable]
    if density.shape == "sine":
        # Noise moves samples from where a sine lingers to where it hurries: by noise² / 2 times the density's slope.
        levels = levels - density.noise**2 / 2 * (levels - 0.5) / (levels * (1 - levels))
    return density.lowest + int(usable.min(initial=len(below))), levels


def _sampling_error(
    records: Sequence[tuple[Record, Stimulus]], densities: Sequence[Density], widths: Floats, steps: int
) -> float:
    """The rms error of a transition in LSB. A record too short or too regular for its codes is refused."""
    errors, hits, noise = np.zeros(()), 0.0, 0.0
    for (record, stimulus), density, width in zip(records, densities, widths, strict=True):
        errors = errors + stimulus.coverage_error(density.samples, Overview.of(record)) / width / len(records)
        hits += density.samples * width / float(steepness(stimulus.shape))  # of a code, where the input is fastest
        noise += density.noise / width / len(records)
    coverage = float(np.sqrt(np.mean(errors**2)))
    per_hit = sum(density.samples for density in densities) / hits
    if coverage > COVERAGE_ERROR:
        raise InputError(f"no INL or DNL, since {stimulus.uneven_coverage(density.samples, int(4 * per_hit))}")
    # Noise that is wider than the step between samples scatters them at random.
    if noise * hits > 1 and hits < (enough := np.log(steps / _FALSE_MISSING)):
        cure = f"record {1 << int(2 * enough * per_hit).bit_length()} samples"
        raise InputError(f"no INL or DNL, since the record is too short: noise would leave codes empty; {cure}")
    return float(np.sqrt(coverage**2 + noise / (np.sqrt(np.pi) * hits)))
