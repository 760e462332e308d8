"""A table from the histogram of inputs that are spread evenly between known ends, in any order."""

import numpy as np

from stochadc.model.arrays import Ints
from stochadc.model.errors import InputError
from stochadc.model.fitting.density import cell_edges
from stochadc.model.fitting.waveform import Ends

from .baseline import Baseline, between
from .result import TableCalibration
from .waveform_source import NOTABLE_BITS
from .witness import Witness

# Random hits pass six times their usual error on one record in 400 (the Cramér-von Mises law). A table that moves by
# twice that is mostly the chip's own.
_SURELY_THE_CHIP = 12
# Offset, gain and bow hold five sixths of that error.
_SCATTER_TERMS = 3
_SUSPICION = "the inputs are not spread evenly between those ends: check that the source is not locked to the clock"


def learn_from_uniform(
    baseline: Baseline, counts: Ints, ends: Ends, trust_source: bool, notes: list[str]
) -> TableCalibration:
    if np.count_nonzero(counts) < 2:
        raise InputError("there are no samples, or every sample is the same; spread the inputs over the range")
    hits, edges = int(counts.sum()), between(ends, cell_edges("ramp", counts))
    witness = Witness(baseline, edges, _SUSPICION, hits=hits)
    shares = np.interp(witness.inputs, ends, [0, 1])
    scatter = float(np.mean(shares * (1 - shares))) * (ends[1] - ends[0]) ** 2 / hits
    moved = float(np.mean(witness.departure**2))
    smooth = np.sum((witness.departure @ witness.smooth_basis[:, :_SCATTER_TERMS]) ** 2) / len(shares)
    # Otherwise the table must gain even if all of its smooth part is scatter, and three times the usual rest.
    if moved < _SURELY_THE_CHIP * scatter and 2 * smooth + scatter / 2 > moved:
        needed = hits * scatter * _SURELY_THE_CHIP / min(moved, max(baseline.gain, baseline.allowed_sampling_error))
        raise InputError(f"{hits} random samples are too few to beat the built-in table; record {_rounded_up(needed)}")
    if not trust_source:
        witness.check_shape()
        witness.check_ends(notes)
    if (lost := baseline.bits_lost(scatter)) > NOTABLE_BITS:
        enough = _rounded_up(hits * scatter / (baseline.best_error * (4**NOTABLE_BITS - 1)))
        notes.append(f"if the samples fell at random, their number costs about {lost:.1f} bit; {enough} would cost 0.1")
    return baseline.calibration(edges, counts, sampling_error=scatter, shape="uniform", correction=witness.correction())


def _rounded_up(samples: float) -> int:
    return 1 << int(samples).bit_length()
