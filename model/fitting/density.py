"""Code density: the share of a known waveform's samples that give a code is the width of that code.

A wild sample, or *sparkle*, lies far from where the waveform was at its time. It is counted where it belongs.
"""

from dataclasses import dataclass

import numpy as np

from stochadc.model.arrays import Floats, Ints

from .overview import Overview
from .record import Record
from .waveform import Stimulus, WaveformKind, quantile

# Normal noise passes this many standard deviations once in 4e11 samples.
_WILD_SIGMAS = 7
# Wild samples bend the first fit, which hides the milder ones from it.
_PASSES = 3
# A sample on the wrong side of a ramp's misplaced corner would look wild, so the corners get extra room.
_CORNER_MARGINS = 2.5
# With more wild samples than this share, it is the waveform that does not fit, and they stay where they are.
_MOST_WILD = 0.05
# A code is a stray if it is beyond the others by this many codes, and by three times the widest gap among them.
_STRAY_GAP = 8
_STRAY_SHARE = 1e-3


@dataclass(frozen=True, repr=False)
class Density:
    """The histogram of a record's whole periods. Levels and `noise` are shares of the input's swing."""

    shape: WaveformKind
    lowest: int  # the code of the first count
    counts: Ints
    noise: float  # rms, without the codes' own steps
    sparkle: Ints  # the times of the wild samples

    @property
    def samples(self) -> int:
        return int(self.counts.sum())

    @property
    def edges(self) -> Floats:
        """Code `lowest + k` was given from `edges[k]` to `edges[k + 1]`."""
        return cell_edges(self.shape, self.counts)

    @property
    def middles(self) -> Floats:
        return cell_middles(self.edges)


def cell_edges(shape: WaveformKind, counts: Ints) -> Floats:
    """The level, from 0 to 1, at which each count of samples is reached."""
    return quantile(shape, np.append(0, counts.cumsum()) / counts.sum())


def cell_middles(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2


def measure_density(record: Record, stimulus: Stimulus) -> Density:
    """The record's values must be whole numbers."""
    overview, lowest = Overview.of(record), int(record.low)
    samples = stimulus.whole_periods(overview)
    raw = record.histogram(lowest, int(record.high) - lowest + 1, samples)
    density = Density(stimulus.shape, lowest, raw, 0.0, np.empty(0, np.int64))
    bulk = _without_strays(raw)
    for _ in range(_PASSES):
        counts, times, noises = raw.copy(), [], []
        for part in Overview.parts(record, overview.step):
            wild, proper, noise = _wild_samples(part, stimulus, density, bulk)
            counted = part.times[wild] < samples
            np.subtract.at(counts, part.values[wild][counted].astype(int) - lowest, 1)
            np.add.at(counts, proper[counted], 1)
            times.append(part.times[wild])
            noises.append(noise)
        before, sparkle = len(density.sparkle), np.sort(np.concatenate(times))
        if len(sparkle) > max(1, _MOST_WILD * len(record)):
            return Density(stimulus.shape, lowest, raw, min(noises), sparkle[:0])
        # Later parts are further from the fitted frequency, which may add to their residual but never takes from it.
        density = Density(stimulus.shape, lowest, counts, min(noises), sparkle)
        if len(sparkle) == before:
            break
    return density


def _without_strays(counts: Ints) -> tuple[int, int]:
    """The first and the last bin in use, leaving out a few samples that lie far beyond all others."""
    seen = np.flatnonzero(counts)
    gaps, below, few = np.diff(seen), counts[seen].cumsum()[:-1], max(1, _STRAY_SHARE * counts.sum())
    under, over = below <= few, counts.sum() - below <= few
    far = gaps > _STRAY_GAP + 3 * gaps[~under & ~over].max(initial=0)
    return int(seen[1:][far & under].max(initial=seen[0])), int(seen[:-1][far & over].min(initial=seen[-1]))


def _wild_samples(
    part: Overview, stimulus: Stimulus, density: Density, bulk: tuple[int, int]
) -> tuple[Ints, Ints, float]:
    """The rows of the wild samples, the bins that they belong in, and the noise of the others."""
    bins, edges = part.values.astype(int) - density.lowest, density.edges
    corrected, widths = part.through(density.middles, density.lowest), np.diff(edges)[bins]
    strays, known = (bins < bulk[0]) | (bins > bulk[1]), np.isin(part.times, density.sparkle)
    first, last = np.clip(np.flatnonzero(density.counts)[[0, -1]], *bulk)
    keep = (bins > first) & (bins < last) & ~known
    residual = stimulus.residual(corrected, keep, _CORNER_MARGINS)
    keep &= ~np.isnan(residual)
    if not keep.any():
        return np.flatnonzero(strays), np.clip(bins[strays], *bulk), 0.0
    # The 95% point of a normal law's size is 1.96 σ. Unlike the median, it suits noise that varies over a period.
    spread = np.quantile(np.abs(residual[keep]), 0.95) / 1.96
    corners = np.isnan(residual)
    levels = corrected.values - residual
    levels[corners] = stimulus.ranks(part.times[corners])
    # A clipped sample stands for any input beyond the last edge.
    misses = np.maximum(np.where(bins > first, edges[bins], -np.inf) - levels, 0)
    misses += np.maximum(levels - np.where(bins < last, edges[bins + 1], np.inf), 0)
    # Near a corner the level is known only as well as the steeper slope's timing; for a sawtooth, not at all.
    steeper = min(stimulus.rise, 1 - stimulus.rise)
    misses[corners] -= 2 * _CORNER_MARGINS * stimulus.corner_margin / steeper if steeper * stimulus.repeats else np.inf
    wild = strays | (misses > _WILD_SIGMAS * spread + 2 / density.samples)
    # Code density squeezes the noise where the input turns round.
    calm = keep & ~wild & (np.abs(levels - 0.5) < 0.4)
    variance = np.mean(residual[calm] ** 2 - widths[calm] ** 2 / 12) if calm.any() else 0.0
    proper = np.clip(np.searchsorted(edges, levels[wild], side="right") - 1, first, last)
    return np.flatnonzero(wild), proper, float(np.sqrt(max(variance, 0.0)))
