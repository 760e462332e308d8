"""ENOB chip by chip. A chip keeps its offsets for life, so some chips are better than others."""

from dataclasses import dataclass

import numpy as np

from stochadc.model.arrays import Floats
from stochadc.model.chip import Chip
from stochadc.model.enob import ramp_enob, sine_enob

from .ideal_calibration import ideally_calibrated
from .risks import Measured
from .staircase import ramp_error, sine_sndr_db


def chip_enob(chip: Chip, *, calibrated: bool = False, sine: bool = False, samples: int | None = None) -> float:
    """The chip's ENOB on a ramp or a sine, with the plan's table or, if `calibrated`, an ideal one of its own."""
    chip = ideally_calibrated(chip) if calibrated else chip
    if sine:
        return sine_enob(sine_sndr_db(chip, samples))
    return ramp_enob(chip.plan.ladder.span, ramp_error(chip, samples))


@dataclass(frozen=True, eq=False)
class Spread:
    """One figure, measured on each of many chips."""

    values: Floats

    def __repr__(self) -> str:
        return f"<Spread over {len(self.values)} chips: median {self.median.value:.3g}>"

    @property
    def median(self) -> Measured:
        """Its error is half the distance between the ranks one standard deviation either side of the middle."""
        reach = 0.5 / np.sqrt(len(self.values))
        return Measured(float(np.median(self.values)), (self.quantile(0.5 + reach) - self.quantile(0.5 - reach)) / 2)

    def quantile(self, share: float) -> float:
        return float(np.quantile(self.values, share, method="nearest"))

    def share_reaching(self, target: float) -> Measured:
        return Measured.rate(int((self.values >= target).sum()), len(self.values))
