"""Recognising signed codes that were captured as unsigned."""

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.fitting.overview import Overview
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.spectrum import MIN_SAMPLES, fit_sine


def as_signed(codes: Floats, size: int) -> Floats:
    return (codes + size // 2) % size - size // 2


def wrapping_size(record: Record) -> int | None:
    """The number of codes, if the record only makes sense with its upper half taken as negative."""
    if not record.whole or record.low < 0 or record.high < 8 or len(record) < MIN_SAMPLES:
        return None
    size, values = 1 << int(record.high).bit_length(), Overview.of(record).values
    signed = as_signed(values, size)
    if values.min() > size / 4 or values.max() < 3 * size / 4:
        return None
    # A slow input shows it by jumps that vanish, and a fast sine by a far better fit.
    if np.abs(np.diff(signed)).max() < size / 8 and np.abs(np.diff(values)).max() > size / 2:
        return size
    unsigned_error = fit_sine(values).error_power
    return size if unsigned_error > values.var() / 50 and fit_sine(signed).error_power < unsigned_error / 20 else None
