"""The law of a comparator's offset: the CDF `F` and the density `f`, in logs so that the tails keep their digits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from .arrays import Floats, chunks
from .errors import InputError
from .spec import OffsetsSpec

Curve = Callable[[Any], Floats]
TAIL_SIGMAS = 7.0


@dataclass(frozen=True)
class Law:
    """A continuous distribution in volts. The methods are named as in SciPy, and take arrays."""

    cdf: Curve
    logcdf: Curve
    logsf: Curve
    logpdf: Curve
    ppf: Curve
    sigma: float
    bounded: bool = False

    def pdf(self, volts: Any) -> Floats:
        return np.exp(self.logpdf(volts))

    @property
    def median(self) -> float:
        return float(self.ppf(0.5))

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
_SHAPES: dict[str, tuple[float, Curve, Curve, Curve]] = {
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
}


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
        sigma=sigma,
        bounded=name == "uniform",
    )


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
    bounded = bool(np.isfinite(distribution.support()).any())
    return Law(distribution.cdf, distribution.logcdf, logsf, distribution.logpdf, ppf, sigma, bounded)


def normal_mixture(centres: Floats, width: float) -> Law:
    """Equally likely normal laws of deviation `width`, tabulated once so that each use is one interpolation."""
    grid = np.linspace(centres.min() - 9 * width, centres.max() + 9 * width, 4097)
    kernel = named_law("normal", 0, width)

    def tabulated(curve: Curve) -> tuple[Floats, Curve]:
        blocks = chunks(len(grid), len(centres))
        table = np.concatenate([special.logsumexp(curve(grid[rows, None] - centres), axis=1) for rows in blocks])
        table -= np.log(len(centres))

        def interpolated(volts: Any) -> Floats:
            # Past the table the outermost kernel alone sets the tail.
            inside = np.clip(volts, grid[0], grid[-1])
            nearest = np.where(volts < inside, centres.min(), centres.max())
            return np.interp(inside, grid, table) + curve(volts - nearest) - curve(inside - nearest)

        return table, interpolated

    (below, logcdf), (above, logsf), (_, logpdf) = map(tabulated, (kernel.logcdf, kernel.logsf, kernel.logpdf))
    return Law(
        cdf=lambda volts: np.minimum(np.exp(np.interp(volts, grid, below)), 1),
        logcdf=lambda volts: np.minimum(logcdf(volts), 0),
        logsf=lambda volts: np.minimum(logsf(volts), 0),
        logpdf=logpdf,
        ppf=lambda share: np.interp(special.logit(share), below - above, grid),
        sigma=float(np.hypot(centres.std(), width)),
    )


def offset_law(offsets: OffsetsSpec) -> Law:
    """The law of the static offsets."""
    if offsets.sigma is None:
        return scipy_law(offsets.distribution)
    return named_law(offsets.distribution or "normal", offsets.mean or 0.0, offsets.sigma)


def decision_law(offsets: OffsetsSpec, static: Law) -> Law:
    """The law of offset plus noise, which is what one decision of an unknown comparator follows."""
    if not offsets.noise:
        return static
    if offsets.sigma is not None and offsets.distribution in (None, "normal"):
        return named_law("normal", offsets.mean or 0.0, float(np.hypot(offsets.sigma, offsets.noise)))
    if offsets.noise < static.sigma / 20:
        # Such noise widens the law by about 0.1%, less than tabulating it would disturb it.
        return static
    return normal_mixture(static.ppf((np.arange(1024) + 0.5) / 1024), offsets.noise)
