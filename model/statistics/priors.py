"""What is known of the input before it is converted: a density over the range, or an alphabet."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stochadc.model.arrays import Floats, Ints
from stochadc.model.errors import InputError
from stochadc.model.formats.samples import read_sample_file
from stochadc.model.spec import PriorSpec, Spec

from .ladder import Ladder
from .laws import Law, named_law, spanning_law
from .mixtures import fitted_law


@dataclass(frozen=True, eq=False)
class Prior:
    """A law, cut off at the ends of the range."""

    law: Law
    low: float
    high: float
    flat: bool

    @classmethod
    def from_spec(cls, section: PriorSpec | None, ladder: Ladder) -> Self:
        section = section or PriorSpec()
        low, high = section.range or (ladder.low, ladder.high)
        if section.file:
            samples = read_sample_file(
                section.file, section.column, unit=section.file_unit, base_unit=ladder.unit, section="prior"
            )
            law = fitted_law(samples.volts)
        elif section.sigma:
            law = named_law("normal", (low + high) / 2 if section.mean is None else section.mean, section.sigma)
        else:
            law = spanning_law(section.distribution or "uniform", low, high)
        slack = 1e-9 * ladder.span
        if not ladder.low - slack <= law.median <= ladder.high + slack:
            median, lowest, highest = map(ladder.quantity, (law.median, ladder.low, ladder.high))
            raise InputError(f"prior: its median, {median}, must lie in the range, {lowest} to {highest}")
        flat = not section.file and section.distribution in (None, "uniform")
        return cls(law, max(low, ladder.low), min(high, ladder.high), flat)

    def quantiles(self, shares: Floats) -> Floats:
        below, above = self.law.cdf(np.array([self.low, self.high]))
        return np.clip(self.law.ppf(below + (above - below) * shares), self.low, self.high)

    def grid(self) -> Floats:
        """Inputs that resolve the density."""
        if self.flat:
            return np.array([self.low, self.high])
        # A bounded law needs its ends, an unbounded one its tails.
        inner = self.quantiles(np.linspace(0, 1, 513)) if self.law.bounded else self.law.quantile_grid(257)
        return np.clip(np.append(inner, [self.low, self.high]), self.low, self.high)

    def log_masses(self, edges: Floats) -> Floats:
        """Of the cells between these rising edges, up to a constant."""
        density = 0.0 if self.flat else np.maximum(self.law.logpdf((edges[1:] + edges[:-1]) / 2), -1e12)
        return density + np.log(np.diff(edges))


@dataclass(frozen=True, eq=False)
class Alphabet:
    symbols: Floats
    shares: Floats

    def choices(self, shares: Floats) -> Ints:
        """The symbol, by its place, at each of these quantiles."""
        return np.searchsorted(np.cumsum(self.shares)[:-1], shares, side="right")

    def quantiles(self, shares: Floats) -> Floats:
        return self.symbols[self.choices(shares)]


def input_prior(spec: Spec, ladder: Ladder) -> Prior | Alphabet:
    """Where inputs lie: on the alphabet under `detect`, else as `[prior]` says, else evenly over the range."""
    if spec.backend.estimator == "detect" and spec.detect:
        shares = np.array(spec.detect.probabilities or [1.0] * len(spec.detect.symbols))
        symbols = np.array(spec.detect.symbols)
        _refuse_symbols_out_of_range(symbols, ladder)
        return Alphabet(symbols, shares / shares.sum())
    return Prior.from_spec(spec.prior, ladder)


def _refuse_symbols_out_of_range(symbols: Floats, ladder: Ladder) -> None:
    """The outermost symbols may lie outside, as they do around a slicer's levels. The boundaries may not."""
    boundaries, slack = (symbols[1:] + symbols[:-1]) / 2, ladder.decisions.sigma
    inside = len(ladder.levels) == 1 or ((symbols >= ladder.low) & (symbols <= ladder.high)).any()
    if not inside or boundaries[0] < ladder.low - slack or boundaries[-1] > ladder.high + slack:
        (low, high), what = (ladder.low, ladder.high), "the range"
    elif symbols[1] <= ladder.reach[0] or symbols[-2] >= ladder.reach[1]:
        (low, high), what = ladder.reach, "the thresholds' reach"
    else:
        return
    first, last, lowest, highest = map(ladder.quantity, (symbols[0], symbols[-1], low, high))
    raise InputError(f"detect.symbols: they run from {first} to {last}, and must lie in {what}, {lowest} to {highest}")
