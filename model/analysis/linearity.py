"""INL and DNL by code density: the more often a code occurs, the wider it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stochadc.model.arrays import Floats, Ints
from stochadc.model.errors import InputError
from stochadc.model.fitting.record import Record
from stochadc.model.fitting.waveform import NOT_ONE_PERIOD, Overview, Stimulus, quantile

MAX_CODES = 1 << 22
# The rms error in LSB that uneven sampling of the input may put into a transition.
COVERAGE_ERROR = 0.15


@dataclass(frozen=True)
class Linearity:
    """In LSB, the mean width of these codes. The lowest and highest code seen have no width and are left out."""

    codes: Ints
    dnl: Floats
    inl: Floats  # of each code's upper edge, from the line through the first and last transition
    lsb: float  # as a share of the input's swing
    sampling_error: float  # rms, of a transition, from the record's finite number of phases

    @property
    def missing_codes(self) -> Ints:
        return self.codes[self.dnl == -1]

    @property
    def inl_best_fit(self) -> Floats:
        edges = np.append(0, self.inl)
        places = np.arange(len(edges))
        return (edges - np.polynomial.Polynomial.fit(places, edges, 1)(places))[1:]


def measure_linearity(records: Sequence[tuple[Record, Stimulus]]) -> Linearity:
    """Each record gives its own transitions, so their amplitudes may differ; the transitions are then averaged."""
    if not all(record.whole for record, _ in records):
        raise InputError("INL and DNL need whole codes, and these values have fractions")
    lowest, highest = int(max(record.low for record, _ in records)), int(min(record.high for record, _ in records))
    if highest - lowest < 3 or max(record.high - record.low for record, _ in records) >= MAX_CODES:
        raise InputError(f"INL and DNL need from 4 to {MAX_CODES} codes")
    steps = highest - lowest - 1
    transitions, errors, lsb = np.zeros(steps + 1), np.zeros(()), 0.0
    for record, stimulus in records:
        overview = Overview.of(record)
        samples = stimulus.whole_periods(overview)
        counts = record.histogram(int(record.low), int(record.high - record.low) + 1, samples)
        levels = quantile(stimulus.shape, counts.cumsum() / samples)
        own = levels[lowest - int(record.low) : highest - int(record.low)]
        width = np.ptp(own) / steps
        corrected = overview.through(levels - np.diff(levels, prepend=0) / 2, int(record.low))
        if not width or stimulus.wanders(corrected, overview.unclipped):
            raise InputError(NOT_ONE_PERIOD)
        transitions += (own - own[0]) / width / len(records)
        errors = errors + stimulus.coverage_error(samples, overview) / width / len(records)
        lsb += width / len(records)
    error = float(np.sqrt(np.mean(errors**2)))
    if error > COVERAGE_ERROR:
        needed = int(4 / lsb * (np.pi / 2 if stimulus.shape == "sine" else 1))
        raise InputError(f"no INL or DNL, since {stimulus.uneven_coverage(samples, needed)}")
    inl = (transitions - np.arange(steps + 1))[1:]
    return Linearity(np.arange(lowest + 1, highest), np.diff(transitions) - 1, inl, float(lsb), error)
