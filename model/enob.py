"""Effective bits: the width of the ideal quantizer that would have the same error."""

import numpy as np


def ramp_enob(span: float, mse: float) -> float:
    """`log2(range / (√12 × rms error))`, with no gain or offset removed."""
    return float(np.log2(span / np.sqrt(12 * mse)))


def sine_enob(sndr_db: float) -> float:
    """The same for a sine that fills the range, whose power is an eighth of the range squared."""
    with np.errstate(divide="ignore"):
        return ramp_enob(1.0, np.power(10, -sndr_db / 10) / 8)
