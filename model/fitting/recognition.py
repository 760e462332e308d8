"""Finding the sine or the ramp behind a record, from the converter's output alone."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy  # which loads `ndimage` on first use, so that other commands start sooner

from stochadc.model.arrays import Floats
from stochadc.model.errors import InputError

from .overview import Overview, crossings
from .spectrum import COHERENT_SIGMAS, MIN_SAMPLES, SineFit, fit_sine
from .waveform import NOT_ONE_PERIOD, Stimulus, WaveformKind

# One shape is preferred to the other only when it leaves this much less error.
_CLEARLY = 1.5
# In a shorter period, in samples, the crossings place a ramp's corners badly, and a few samples fit many shapes.
_FAST_PERIOD = 32
# The share of the samples at each extreme that may be wild, and is clipped before fitting.
_WILD_SHARE = 5e-4
_TRIAL_SAMPLES = 2048


class Recognition:
    """The best sine and the best ramp for one record. Each is fitted when it is first needed."""

    def __init__(self, overview: Overview) -> None:
        if overview.total < MIN_SAMPLES:
            raise InputError(f"the record is too short, with {overview.total} samples; it takes at least {MIN_SAMPLES}")
        bounds = np.quantile(overview.values, [_WILD_SHARE, 1 - _WILD_SHARE], method="nearest")
        if not np.ptp(bounds):
            raise InputError(
                f"{'nearly ' * bool(np.ptp(overview.values))}every sample is the same; apply a sine or a ramp"
            )
        self._overview = replace(overview, values=np.clip(overview.values, *bounds))
        self._keep = self._overview.unclipped

    def stimulus(self, stated: WaveformKind | None = None) -> Stimulus:
        """The best fit of the stated shape, however well the other fits; or else the better of the two."""
        if found := self._best(stated or min(self._misfits, key=self._misfits.__getitem__)):
            return found
        if stated is None or not any(np.isfinite(list(self._misfits.values()))):
            raise InputError("the record is neither a sine of at least one cycle nor a steady ramp or triangle")
        raise InputError(NOT_ONE_PERIOD if stated == "ramp" else "the record holds no sine of at least one cycle")

    def doubt(self, stated: WaveformKind | None) -> str | None:
        """A note, if the shape was a close call, or if the stated one fits clearly worse than the other."""
        best, other = sorted(self._misfits, key=self._misfits.__getitem__)
        clear = self._misfits[other] > _CLEARLY * self._misfits[best]
        if stated is None and not clear:
            return f"took the input for a {best}, though not clearly; `ramp` or `sine` says which it was"
        if stated == other and clear:
            return f"took the input for a {stated}, as stated, though a {best} fits it much better"
        return None

    def _best(self, shape: WaveformKind) -> Stimulus | None:
        return self._sine if shape == "sine" else self._ramp

    def _misfit(self, stimulus: Stimulus | None) -> float:
        return stimulus.misfit(self._overview, self._keep) if stimulus else np.inf

    @cached_property
    def _misfits(self) -> dict[WaveformKind, float]:
        # Among exact fits, and for the few samples of a short period, the sine comes first.
        floor = 1e-9 * self._overview.values.std()
        ramp = self._misfit(self._ramp) + floor
        if ramp > self._overview.values[self._keep].std() / 2:
            ramp = np.inf
        elif self._ramp and not self._is_slow(self._ramp):
            ramp *= _CLEARLY**2
        return {"sine": self._misfit(self._sine) + floor, "ramp": ramp}

    @cached_property
    def _tone(self) -> SineFit:
        return fit_sine(self._overview.values)

    @cached_property
    def _sine(self) -> Stimulus | None:
        fit, values = self._tone, self._overview.values
        # Noise alone lets some sine explain about 2 ln(N) / N of the power.
        if fit.cycles > 0.9 and fit.power > min(0.4, max(0.02, 50 / len(values))) * values.var():
            return Stimulus("sine", fit.frequency / self._overview.step, fit.phase + 0.5)
        return None

    @cached_property
    def _ramp(self) -> Stimulus | None:
        spread = self._overview.values[self._keep].std()
        ramps = [(self._misfit(ramp), ramp) for ramp in _ramps_by_crossings(self._overview)]
        settled = any(misfit < spread / 4 and self._is_slow(ramp) for misfit, ramp in ramps)
        # Two slopes of three weights each would fit a shorter record of anything.
        if not settled and len(self._keep) >= 4 * MIN_SAMPLES and self._sine and not self._is_slow(self._sine):
            ramps.append((self._misfit(fast := self._ramp_by_fundamental(self._sine)), fast))
        misfit, best = min(ramps, key=lambda pair: pair[0], default=(0, None))
        return best if misfit < spread else None

    def _is_slow(self, stimulus: Stimulus) -> bool:
        return stimulus.frequency * self._overview.step <= 1 / _FAST_PERIOD

    def _ramp_by_fundamental(self, sine: Stimulus) -> Stimulus:
        """A fast ramp. Its fundamental rises through zero halfway up its slope, wherever the corners are."""
        overview, keep = self._overview, self._keep
        times, values = overview.times[:_TRIAL_SAMPLES], overview.values[:_TRIAL_SAMPLES]
        # Clipping that is not symmetric moves that crossing a little.
        shapes = (
            Stimulus("ramp", sine.frequency, sine.phase - 0.25 + rise / 2 + shift, rise)
            for rise in np.linspace(0, 1, 21).tolist()
            for shift in np.linspace(-0.12, 0.12, 13).tolist()
        )
        ramp = max(shapes, key=lambda shape: np.nan_to_num(np.corrcoef(shape.ranks(times), values)[0, 1]))
        # Harmonics that alias near the fundamental pull its frequency. The longer slope's own timing corrects that.
        for _ in range(2):
            phases, ages = ramp.phases(overview.times), overview.times - overview.span / 2
            first, last = (0, ramp.rise) if ramp.rise >= 0.5 else (ramp.rise, 1)
            rows = keep & (phases > first + 0.05) & (phases < last - 0.05)
            basis = np.array([np.ones(rows.sum()), phases[rows], ages[rows]]).T
            (_, slope, drift), _, rank, _ = np.linalg.lstsq(basis, overview.values[rows], rcond=1e-9)
            if rank == 3 and abs(drift) * overview.span < abs(slope) / 4:
                change = float(drift / slope)
                ramp = replace(ramp, frequency=ramp.frequency + change, phase=ramp.phase - change * overview.span / 2)
        return ramp


def _ramps_by_crossings(overview: Overview) -> list[Stimulus]:
    """The ramps that the record's crossings suggest. A median filter removes glitches, but bends a fast ramp."""
    filtered = _ramp_by_crossings(scipy.ndimage.median_filter(overview.values, 5, mode="nearest"), overview.step)
    if filtered and filtered.frequency * overview.step <= 1 / _FAST_PERIOD:
        return [filtered]
    return list(filter(None, [_ramp_by_crossings(overview.values, overview.step), filtered]))


def _ramp_by_crossings(values: Floats, step: int) -> Stimulus | None:
    low, high = np.quantile(values, [0.01, 0.99])
    times, upwards, durations = crossings(values, low, high)
    period = float(len(values))
    if repeats := len(times) > 2:
        order = np.arange(len(times))
        basis = np.array([np.ones(len(times)), order % 2, order // 2]).T
        weights = np.linalg.lstsq(basis, times, rcond=None)[0]
        period = weights[2]
        if period < 8 or np.abs(times - basis @ weights).max() > 1 + period / 20:
            return None
        # A record that chance cannot tell from whole periods is taken as whole; a hair less would lose one of them.
        scatter = np.sum((times - basis @ weights) ** 2) / max(len(times) - 3, 1)
        whole = len(values) / max(round(len(values) / period), 1)
        if (whole - period) ** 2 < COHERENT_SIGMAS**2 * scatter * np.linalg.inv(basis.T @ basis)[2, 2]:
            period = whole
        times = basis @ weights + (period - weights[2]) * (basis[:, 2] - basis[:, 2].mean())
    else:
        # Taken as one period, the record joins its own start.
        times, upwards, durations = crossings(np.tile(values, 2), low, high)
    if len(times) < 2 or not durations.any():
        return None
    up, down = (times[0], times[1]) if upwards[0] else (times[1], times[0] + period)
    rise = durations[upwards].mean() / (durations[upwards].mean() + durations[~upwards].mean())
    peak = up + rise * (down - up)
    return Stimulus("ramp", float(1 / (period * step)), float(rise - peak / period), float(rise), repeats)
