"""What a file of samples holds: a Monte Carlo run's offsets, or inputs that stand for a prior."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from stochadc.model.arrays import Floats

from .samples_file import read_samples


@dataclass(frozen=True, repr=False)
class Samples:
    """One entry of each array for each result. A column that the file lacks is None."""

    path: Path
    volts: Floats  # or seconds, where that is the array's unit
    unit: str | None = None  # as the file or the user stated it; None where the base unit was assumed
    reference: Floats | None = None  # the level that the comparator was set to, in the unit of `volts`
    temperature: Floats | None = None  # in °C
    run: Floats | None = None  # the same run at one reference and two temperatures is the same comparator
    notes: tuple[str, ...] = ()  # a line for anything that was skipped

    def __repr__(self) -> str:
        return f"<Samples: {len(self.volts)} from {self.path}>"

    def by_reference(self) -> dict[float | None, Floats]:
        """The samples at the first temperature of the file, by rising reference; under None if it gives none."""
        first = np.ones(len(self.volts), bool) if self.temperature is None else self.temperature == self.temperature[0]
        if self.reference is None:
            return {None: self.volts[first]}
        return {
            float(level): self.volts[first & (self.reference == level)] for level in np.unique(self.reference[first])
        }


def read_sample_file(
    path: str | PathLike[str],
    column: str | None = None,
    *,
    unit: str | None = None,
    base_unit: str = "V",
    section: str = "offsets",
) -> Samples:
    """Read one column or output. `section` is the part of the spec that names the file, for messages."""
    return Samples(Path(path), read_samples(path, column, section=section))
