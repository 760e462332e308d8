"""The law of a comparator's offset, as the spec gives it."""

import numpy as np

from stochadc.model.formats.samples_file import read_samples
from stochadc.model.spec.array import OffsetsSpec

from .laws import Law, named_law, scipy_law
from .mixtures import fitted_law, with_noise


def offset_law(offsets: OffsetsSpec) -> Law:
    """The law of the static offsets. With a file, a distribution's name fixes the shape that is fitted."""
    name = offsets.distribution
    if offsets.file:
        volts = read_samples(offsets.file, offsets.column, section="offsets")
        return named_law(name, volts.mean(), volts.std(ddof=1)) if isinstance(name, str) else fitted_law(volts)
    if offsets.sigma is None:
        return scipy_law(name)
    return named_law(name or "normal", offsets.mean or 0.0, offsets.sigma)


def decision_law(offsets: OffsetsSpec, static: Law) -> Law:
    """The law of offset plus noise, which is what one decision of an unknown comparator follows."""
    if not offsets.noise:
        return static
    if offsets.sigma is not None and offsets.distribution in (None, "normal"):
        return named_law("normal", offsets.mean or 0.0, float(np.hypot(offsets.sigma, offsets.noise)))
    return with_noise(static, offsets.noise)
