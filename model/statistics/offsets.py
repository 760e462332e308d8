"""The laws of the comparators' offsets, as the spec gives them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.formats.samples import read_sample_file
from stochadc.model.spec.array import OffsetsSpec, Profile
from stochadc.model.spec.units import quantity

from .fit_error import FitError
from .laws import Law, named_law, scipy_law
from .level_laws import LevelLaws, rms
from .measured import measured_drift, measured_laws
from .mixtures import with_noise


class Offsets(NamedTuple):
    thresholds: LevelLaws
    drift: float
    fit_error: FitError | None = None
    notes: tuple[str, ...] = ()
    unit_assumed: bool = False  # the file names no unit, and nor does the spec


def at_levels(profile: Profile, levels: Floats) -> Floats:
    """A number, or (reference, value) pairs, at each level. Beyond the outer pairs their values hold."""
    if isinstance(profile, tuple):
        return np.interp(levels, *np.transpose(profile))
    return np.full(len(levels), profile)


def offset_law(offsets: OffsetsSpec, unit: str = "V") -> Law:
    """The law of a comparator's offset, before there is a ladder: a file's typical one, or else that at reference 0."""
    return level_offsets(offsets, np.zeros(1), unit).thresholds.typical


def level_offsets(offsets: OffsetsSpec, levels: Floats, unit: str) -> Offsets:
    """The static offsets at these levels."""
    if offsets.file:
        return _from_file(offsets, offsets.file, levels, unit)
    if offsets.sigma is None:
        return Offsets(LevelLaws(scipy_law(offsets.distribution), levels, np.ones(len(levels))), offsets.drift or 0.0)
    means, sigmas = at_levels(offsets.mean or 0.0, levels), at_levels(offsets.sigma, levels)
    typical = named_law(offsets.distribution or "normal", float(np.median(means)), rms(sigmas))
    return Offsets(_laws(typical, levels, means, sigmas), offsets.drift or 0.0)


def _from_file(offsets: OffsetsSpec, file: Path, levels: Floats, unit: str) -> Offsets:
    samples = read_sample_file(file, offsets.column, unit=offsets.file_unit, base_unit=unit)
    fit = measured_laws(samples, offsets.distribution if isinstance(offsets.distribution, str) else None)

    def along_ladder(rows: Floats) -> Floats:
        return np.array([np.interp(levels, fit.references, row) for row in rows])

    # With one reference the typical law is every level's, to the last digit.
    moments = [fit.means, fit.sigmas] if len(fit.references) > 1 else [[fit.typical.mean], [fit.typical.sigma]]
    (means, sigmas), mean_modes = along_ladder(np.array(moments)), along_ladder(fit.mean_modes)
    if offsets.mean is not None:
        means, mean_modes = at_levels(offsets.mean, levels), mean_modes[:0]
    drift, notes = measured_drift(samples, unit) if offsets.drift is None else (offsets.drift, ())
    lowest, highest = fit.references[[0, -1]]
    if len(fit.references) > 1 and max(lowest - levels.min(), levels.max() - highest) > np.diff(fit.references).max():
        reach = f"{quantity(lowest, unit)} to {quantity(highest, unit)}"
        notes += (f"{file}: its references reach from {reach}; the levels beyond take the nearest one's law",)
    error = FitError(int(fit.runs), mean_modes, along_ladder(fit.sigma_modes))
    return Offsets(_laws(fit.typical, levels, means, sigmas), drift, error, samples.notes + notes, not samples.unit)


def _laws(typical: Law, levels: Floats, means: Floats, sigmas: Floats) -> LevelLaws:
    return LevelLaws(typical, levels, np.ones(len(levels))).changed(means - typical.mean, sigmas / typical.sigma)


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
