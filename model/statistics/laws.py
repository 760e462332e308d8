"""Continuous distributions in volts, as CDF `F` and density `f`, in logs so that the tails keep their digits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import special

from stochadc.model.arrays import Floats
from stochadc.model.errors import InputError

Function = Callable[[Any], Floats]
TAIL_SIGMAS = 7.0
# The normal scores at which a law without a closed form is tabulated.
TABLE_SCORES = np.linspace(-7.5, 7.5, 2049)
_LEAST_LOG = -700.0


@dataclass(frozen=True)
class Law:
    """A continuous distribution in volts. The methods are named as in SciPy, and take arrays."""

    cdf: Function
    logcdf: Function
    logsf: Function
    logpdf: Function
    ppf: Function
    mean: float
    sigma: float
    bounded: bool = False
    normal: bool = False

    def __repr__(self) -> str:
        return f"<Law: mean {self.mean:.3g}, sigma {self.sigma:.3g}>"

    def pdf(self, volts: Any) -> Floats:
        return np.exp(self.logpdf(volts))

    def slope(self, volts: Any) -> Floats:
        """`η′ = f / (F (1 - F))` (eq. 10). It is 0 where the outcome is certain."""
        with np.errstate(invalid="ignore", over="ignore"):
            slopes = np.exp(self.logpdf(volts) - self.logcdf(volts) - self.logsf(volts))
        return np.where(np.isfinite(slopes), slopes, 0.0)

    @property
    def median(self) -> float:
        return float(self.ppf(0.5))

    @cached_property
    def reach(self) -> Floats:
        """The lowest and the highest volts worth counting on."""
        return self.quantile_grid(2)

    def quantile_grid(self, points: int) -> Floats:
        """Rising volts that cover the law as evenly as ±7σ cover a normal one."""
        return self.ppf(special.ndtr(np.linspace(-TAIL_SIGMAS, TAIL_SIGMAS, points)))

    def sample(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> Floats:
        return self.ppf(rng.uniform(1e-300, 1, shape))


def _log(values: Any) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _laplace_logcdf(z: Floats) -> Floats:
    return np.where(z < 0, z - np.log(2), np.log1p(-np.exp(-np.abs(z)) / 2))


# Symmetric shapes at unit scale: standard deviation, log CDF, log density, quantile.
_SHAPES: dict[str, tuple[float, Function, Function, Function]] = {
    "normal": (1.0, special.log_ndtr, lambda z: -(z**2 + np.log(2 * np.pi)) / 2, special.ndtri),
    "logistic": (
        np.pi / 3**0.5,
        special.log_expit,
        lambda z: special.log_expit(z) + special.log_expit(-z),
        special.logit,
    ),
    "laplace": (
        2**0.5,
        _laplace_logcdf,
        lambda z: -np.abs(z) - np.log(2),
        lambda p: np.where(p < 0.5, _log(2 * p), -_log(2 - 2 * p)),
    ),
    "uniform": (
        12**-0.5,
        lambda z: _log(np.clip(z + 0.5, 0, 1)),
        lambda z: _log(1.0 * (np.abs(z) < 0.5)),
        lambda p: p - 0.5,
    ),
    "arcsine": (
        2**-0.5,
        lambda z: _log(np.arccos(np.clip(-z, -1, 1)) / np.pi),
        lambda z: np.where(np.abs(z) < 1, -_log(np.pi**2 * np.abs(1 - z**2)) / 2, -np.inf),
        lambda p: -np.cos(np.pi * p),
    ),
}


@lru_cache(maxsize=64)
def named_law(name: str, mean: float, sigma: float) -> Law:
    deviation, logcdf, logpdf, ppf = _SHAPES[name]
    scale = sigma / deviation

    def standard(volts: Any) -> Floats:
        return (np.asarray(volts) - mean) / scale

    return Law(
        cdf=lambda volts: special.ndtr(standard(volts)) if name == "normal" else np.exp(logcdf(standard(volts))),
        logcdf=lambda volts: logcdf(standard(volts)),
        logsf=lambda volts: logcdf(-standard(volts)),
        logpdf=lambda volts: logpdf(standard(volts)) - np.log(scale),
        ppf=lambda share: mean + scale * ppf(np.asarray(share)),
        mean=mean,
        sigma=sigma,
        bounded=name in ("uniform", "arcsine"),
        normal=name == "normal",
    )


def spanning_law(name: str, low: float, high: float) -> Law:
    """The uniform or the arcsine law that runs from `low` to `high`."""
    deviation, *_, ppf = _SHAPES[name]
    return named_law(name, (low + high) / 2, float((high - low) / 2 * deviation / ppf(np.array(1.0))))


def tabulated_law(grid: Floats, logcdf: Floats, logsf: Floats, logpdf: Floats, mean: float, sigma: float) -> Law:
    """A law from its curves at these rising volts, so that each use is one interpolation."""
    below, above = np.clip([logcdf, logsf], _LEAST_LOG, 0)
    odds = np.maximum.accumulate(below - above)

    def curve(table: Floats, outside: float | None = None) -> Function:
        return lambda volts: np.asarray(np.interp(volts, grid, table, outside, outside))

    return Law(
        cdf=lambda volts: special.expit(np.interp(volts, grid, odds)),
        logcdf=curve(below),
        logsf=curve(above),
        logpdf=curve(np.clip(logpdf, _LEAST_LOG, -_LEAST_LOG), -np.inf),
        ppf=lambda share: np.interp(special.logit(share), odds, grid),
        mean=mean,
        sigma=sigma,
    )


@lru_cache(maxsize=4)
def scipy_law(distribution: Any) -> Law:
    """Wrap a frozen `scipy.stats` distribution, or one of its newer classes such as `Normal`."""
    classic = hasattr(distribution, "ppf")
    logsf, ppf = (distribution.logsf, distribution.ppf) if classic else (distribution.logccdf, distribution.icdf)
    try:
        sigma = float(distribution.std() if classic else distribution.standard_deviation())
    except TypeError as error:
        raise InputError(f"offsets.distribution: give the distribution its parameters ({error})") from None
    if not np.isfinite(sigma):
        sigma = float(ppf(special.ndtr(1)) - ppf(special.ndtr(-1))) / 2
    if not sigma > 0:
        raise InputError("offsets.distribution: its parameters are not valid, or it has no spread")
    # Some of SciPy's CDFs integrate afresh for each value, far too slowly for the millions that a simulation asks for.
    grid = np.unique(ppf(special.ndtr(TABLE_SCORES)))
    grid = grid[np.isfinite(grid)]
    with np.errstate(divide="ignore"):
        law = tabulated_law(
            grid, distribution.logcdf(grid), logsf(grid), distribution.logpdf(grid), float(distribution.mean()), sigma
        )
    return replace(law, bounded=bool(np.isfinite(distribution.support()).any()))
