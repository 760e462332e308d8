"""A pruned core's mask, from each comparator's threshold: seen in the comparator bits, or by stepping the mask."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from stochadc.model.arrays import Bools, Floats, Ints
from stochadc.model.capture import Capture
from stochadc.model.compiler import calibrated_plan, compile_plan
from stochadc.model.compiler.pruned_plan import best_mask
from stochadc.model.errors import InputError
from stochadc.model.fitting.comparators import Comparators, count_ones, measure_comparators, too_noisy
from stochadc.model.fitting.density import cell_edges
from stochadc.model.fitting.overview import Overview
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.waveform import Ends, StatedInput
from stochadc.model.plan import Plan
from stochadc.model.spec import Spec
from stochadc.model.spec.file import load_spec

from .baseline import Baseline, between
from .result import IndexDefinition, MaskCalibration
from .waveform_source import examine_waveform, fit_stated_shape

# Thresholds may be misplaced by this many codes rms, which costs under 0.2 bit.
_ALLOWED_CODES = 0.15
# Noise below this many codes rms is less than the code's own rounding, and no reason to drop a comparator.
_HARMLESS_NOISE = 0.3
# Comparators whose levels are so many σ apart are told apart by their thresholds, and are stepped together.
_APART_SIGMAS = 12
# One that never switched though its level is so many σ inside the sweep is dead, and says nothing of the source.
_DEAD_SIGMAS = 3


class Pruning:
    """Learns the mask of one spec's chips."""

    def __init__(self, spec: Spec, stated: StatedInput, trust_source: bool, notes: list[str]) -> None:
        self.plan, self._stated, self._trust_source, self._notes = compile_plan(spec), stated, trust_source, notes
        whole = {"backend.calibration": None, "backend.keep": None, "backend.window": spec.array.level_count}
        self._baseline = Baseline(calibrated_plan(load_spec(spec, whole)))  # of all the comparators, counted
        self._allowed_error = _ALLOWED_CODES * self.plan.volts_per_code

    def from_bits(self, capture: Capture, ones: Record) -> MaskCalibration:
        """`ones` is the record of `count_ones` over the capture's words."""
        plan, shape, overview = self.plan, self._stated.shape, Overview.of(ones)
        stimulus = fit_stated_shape(self._baseline, overview, shape)[1]
        samples = stimulus.whole_periods(overview)
        if not (ends := self._stated.ends):
            edges = self._baseline.on_own_scale(cell_edges(shape, ones.histogram(0, plan.comparators + 1, samples)))
            ends = edges[0], edges[-1]
        measured = measure_comparators(plan, capture.words(plan), overview, stimulus, ends, self._allowed_error)
        return self._choose(measured, samples)

    def by_stepping(self, record: Callable[[Bools], ArrayLike], ends: Ends) -> MaskCalibration:
        plan = self.plan
        thresholds, noise = np.empty((2, plan.levels, plan.redundancy))
        masks, samples, shortest = list(_stepped_masks(plan)), 0, np.inf
        for mask in masks:
            codes = self._checked(record(mask.copy()), mask, ends)
            thresholds[mask], noise[mask] = _transitions(plan, mask, codes, ends)
            samples, shortest = samples + len(codes), min(shortest, len(codes))
        if np.isfinite(thresholds).sum() < plan.max_code:
            raise InputError(f"backend.keep = {plan.max_code}: only {np.isfinite(thresholds).sum()} comparators switch")
        noisy = too_noisy(plan.ladder, noise, _HARMLESS_NOISE * plan.volts_per_code)
        # Each threshold comes from another sweep, so the sweeps must be alike. The first masks are measured again.
        steady = np.isfinite(thresholds) & ~noisy
        moves = [
            (_transitions(plan, mask, self._checked(record(mask.copy()), mask, ends), ends)[0] - thresholds[mask])[
                steady[mask]
            ]
            for mask in [mask for mask in masks if steady[mask].any()][:8]
        ]
        error = max(float(np.sqrt(np.mean(np.concatenate(moves) ** 2) / 2)), np.ptp(ends) / shortest / 12**0.5)
        if not error <= 2 * self._allowed_error:
            moved = plan.ladder.quantity(error, 2)
            raise InputError(
                f"thresholds differ by {moved} rms between sweeps; start each at the ramp's low end, or slow it"
            )
        return self._choose(Comparators(thresholds, error, noise, noisy, ends), samples)

    def _checked(self, record: ArrayLike, mask: Bools, ends: Ends) -> Ints:
        codes, needed = np.asarray(record), int(np.ptp(ends) / self._allowed_error / 12**0.5) + 1
        if codes.ndim != 1 or len(codes) < needed:
            raise InputError(
                f"`record` must return one sweep's codes, at least {needed}, not an array {list(codes.shape)}"
            )
        if not np.isin(codes, np.arange(mask.sum() + 1)).all():
            raise InputError(f"`record` gave codes that {mask.sum()} comparators cannot; it must load the mask first")
        return codes.astype(np.int64)

    def _choose(self, measured: Comparators, samples: int) -> MaskCalibration:
        plan, baseline, ladder, thresholds = self.plan, self._baseline, self.plan.ladder, measured.thresholds
        low, high = measured.ends
        medians, reach = ladder.thresholds.medians[:, None], _DEAD_SIGMAS * ladder.thresholds.sigmas[:, None]
        dead = (np.isneginf(thresholds) & (medians - reach > low)) | (
            np.isposinf(thresholds) & (medians + reach < high)
        )
        living = np.clip(np.where(dead, medians, thresholds), low, high)
        edges = np.concatenate([[low], np.sort(living, axis=None), [high]])
        if not self._stated.ends:
            # The first guess at the ends counted the dead comparators too.
            scaled = baseline.on_own_scale(edges)
            thresholds = between((scaled[0], scaled[-1]), (thresholds - low) / (high - low))
            edges = baseline.covering(scaled)
        error = measured.threshold_error**2
        correction = examine_waveform(baseline, edges, self._stated, error, self._trust_source, self._notes)
        dropped = measured.noisy | np.isinf(thresholds)
        learned = MaskCalibration(
            made_for=IndexDefinition.of(plan),
            unit=ladder.unit,
            shape=self._stated.shape,
            low=edges[0],
            high=edges[-1],
            samples=samples,
            correction=correction,
            enob_before=None,
            enob_after=None,
            range=(ladder.low, ladder.high),
            kept=tuple(np.flatnonzero(best_mask(plan, np.where(dropped, np.nan, thresholds))).tolist()),
            dropped=tuple(np.flatnonzero(dropped).tolist()),
            thresholds=tuple(np.clip(thresholds, edges[0], edges[-1]).ravel().tolist()),
        )
        before, after = (learned.mean_square_error(core) for core in (plan, learned.applied_to(plan)))
        # Thresholds outside the sweep cannot be chosen, so with nearly all kept the built-in mask may be the better.
        if after > before * 1.01:
            raise InputError(
                "the mask would be worse than the built-in one; sweep further past the range, or keep fewer"
            )
        return learned.model_copy(
            update={"enob_before": baseline.enob(before), "enob_after": baseline.enob(after + error)}
        )


def ones_of(capture: Capture, plan: Plan) -> Iterator[Ints]:
    if not capture.holds_words(plan):
        raise InputError(
            f"{capture.path}: a mask is learned from the bits of all {plan.comparators} comparators; "
            "for a chip that brings out only its code, use calibrate_by_stepping in Python"
        )
    return (count_ones(plan, words) for words in capture.words(plan))


def _stepped_masks(plan: Plan) -> Iterator[Bools]:
    """Masks that between them hold every comparator once, each of comparators that lie far apart."""
    laws, groups = plan.ladder.decisions, list[list[int]]()
    for level in np.argsort(laws.medians):
        apart = laws.medians[level] - _APART_SIGMAS * laws.sigmas.max()
        group = next(
            (group for group in groups if laws.medians[group[-1]] <= apart and len(group) < plan.max_code), None
        )
        if group is None:
            groups.append([level])
        else:
            group.append(level)
    for number in range(plan.redundancy):
        for group in groups:
            mask = np.zeros((plan.levels, plan.redundancy), bool)
            mask[group, number] = True
            yield mask


def _transitions(plan: Plan, mask: Bools, codes: Ints, ends: Ends) -> tuple[Floats, Floats]:
    """The threshold and the noise of each comparator in the mask, from the steps of their count."""
    medians = plan.ladder.thresholds.medians[mask.any(axis=1)]
    thresholds, noise = np.full(len(medians), np.inf), np.full(len(medians), np.nan)
    for count in range(codes.min() + 1, codes.max() + 1):
        high = codes >= count
        threshold = ends[1] - (ends[1] - ends[0]) * high.mean()
        owner = np.abs(medians - threshold).argmin()
        # In steps of s, noise of n rms makes a comparator change its mind 2 n / (√π s) times.
        toggles = np.count_nonzero(np.diff(high))
        thresholds[owner], noise[owner] = threshold, toggles * (ends[1] - ends[0]) / len(codes) * np.sqrt(np.pi) / 2
    # The count does not tell which of the silent ones are always high; the lowest are the likeliest.
    silent = np.flatnonzero(np.isinf(thresholds))
    thresholds[silent[np.argsort(medians[silent])][: codes.min()]] = -np.inf
    return thresholds, noise
