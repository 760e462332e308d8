"""The laws of the comparators' offsets, as the spec gives them."""

from typing import NamedTuple

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.formats.samples import read_sample_file
from stochadc.model.spec.array import OffsetsSpec, Profile

from .fit_error import FitError
from .laws import Law, named_law, scipy_law
from .level_laws import LevelLaws
from .mixtures import fitted_law, with_noise


class Offsets(NamedTuple):
    thresholds: LevelLaws
    drift: float
    fit_error: FitError | None


def at_levels(profile: Profile, levels: Floats) -> Floats:
    """A number, or (reference, value) pairs, at each level. Beyond the outer pairs their values hold."""
    if isinstance(profile, tuple):
        return np.interp(levels, *np.transpose(profile))
    return np.full(len(levels), profile)


def rms(values: Floats) -> float:
    """The root mean square, which is exact when all the values are the same."""
    return float(np.sqrt(np.mean(values**2)) if np.ptp(values) else abs(values[0]))


def offset_law(offsets: OffsetsSpec, unit: str = "V") -> Law:
    """The law of a typical comparator's offset, before there is a ladder: over all the references that are given."""
    references = [pair[0] for key in (offsets.sigma, offsets.mean) if isinstance(key, tuple) for pair in key]
    return level_offsets(offsets, np.unique(references or [0.0]), unit).thresholds.typical


def level_offsets(offsets: OffsetsSpec, levels: Floats, unit: str) -> Offsets:
    """The static offsets at these levels. With a file, a distribution's name fixes the shape that is fitted."""
    name, ones, fit_error = offsets.distribution, np.ones(len(levels)), None
    means = at_levels(offsets.mean or 0.0, levels)
    if offsets.file:
        volts = read_sample_file(offsets.file, offsets.column, unit=offsets.file_unit, base_unit=unit).volts
        typical = named_law(name, volts.mean(), volts.std(ddof=1)) if isinstance(name, str) else fitted_law(volts)
        mean_modes = np.full((int(offsets.mean is None), len(levels)), typical.sigma)
        fit_error = FitError(len(volts), mean_modes, ones[None] / np.sqrt(2))
        laws = LevelLaws(typical, levels, ones).changed(0.0 if offsets.mean is None else means - typical.mean)
    elif offsets.sigma is None:
        laws = LevelLaws(scipy_law(name), levels, ones)
    else:
        sigmas = at_levels(offsets.sigma, levels)
        typical = named_law(name or "normal", float(np.median(means)), rms(sigmas))
        laws = LevelLaws(typical, levels, ones).changed(means - typical.mean, sigmas / typical.sigma)
    return Offsets(laws, offsets.drift or 0.0, fit_error)


def decision_laws(thresholds: LevelLaws, noises: Floats) -> LevelLaws:
    """The laws of offset plus noise, which one decision of an unknown comparator follows.

    Each level has its own mean and variance. All have the typical level's shape, which is exact for normal offsets.
    """
    if not noises.any():
        return thresholds
    static, noise = thresholds.typical, rms(noises)
    centred = thresholds.changed(factors=1 / thresholds.scales).origins
    laws = LevelLaws(with_noise(static, noise), centred, np.ones(len(noises)))
    return laws.changed(factors=np.hypot(thresholds.sigmas, noises) / np.hypot(static.sigma, noise))
