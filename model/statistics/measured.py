"""What a Monte Carlo run tells of the offsets: a law at each reference, its sampling error, and the drift."""

from typing import NamedTuple

import numpy as np
from scipy import special

from stochadc.model.arrays import Bools, Floats
from stochadc.model.errors import InputError
from stochadc.model.formats.samples import Samples
from stochadc.model.spec.units import quantity

from .laws import Law, named_law
from .mixtures import fitted_law
from .smoothing import smoothed

MAX_REFERENCES = 1024
# Two sets of results that correlate this well come from the same comparators.
_SAME_COMPARATORS = 0.5
# Errors that are wholly common would leave their covariance singular.
_MOST_CORRELATION = 0.99


class MeasuredLaws(NamedTuple):
    """The arrays have a column for each reference. The modes are those of `FitError`."""

    typical: Law
    references: Floats
    means: Floats
    sigmas: Floats
    runs: int
    mean_modes: Floats
    sigma_modes: Floats


def measured_laws(samples: Samples, shape: str | None) -> MeasuredLaws:
    """From the file's first temperature. `shape` names the distribution; without it the samples choose."""
    by_reference = samples.by_reference()
    if len(by_reference) > MAX_REFERENCES:
        raise InputError(f"{samples.path}: has {len(by_reference)} references, and may have at most {MAX_REFERENCES}")
    references, groups = np.array([reference or 0.0 for reference in by_reference]), list(by_reference.values())
    sizes = np.array([len(group) for group in groups])
    means, sigmas = np.array([(group.mean(), group.std(ddof=1)) for group in groups]).T
    scores = [(group - mean) / sigma for group, mean, sigma in zip(groups, means, sigmas, strict=True)]
    # Heavy tails make σ less certain. Light ones are not believed, since few samples nearly always look light.
    squares = np.concatenate(scores) ** 2
    log_sigma_spread = np.sqrt(max(np.mean(squares**2) / squares.mean() ** 2, 3) - 1) / 2
    if len(groups) == 1:
        typical = _law(groups[0], shape)
        return MeasuredLaws(typical, references, means, sigmas, sizes[0], sigmas[None], np.array([[log_sigma_spread]]))

    alike, runs = _correlation_between_references(samples, references), int(np.median(sizes))

    def covariance(errors: Floats, correlation: float) -> Floats:
        return np.outer(errors, errors) * (correlation + (1 - correlation) * np.eye(len(errors)))

    # The log of a sample's σ is low on average, by this much for normal offsets.
    shortfall = (np.log((sizes - 1) / 2) - special.digamma((sizes - 1) / 2)) / 2
    log_errors = covariance(log_sigma_spread / np.sqrt(sizes - 1), alike**2)
    logs, sigma_modes = smoothed(references, np.log(sigmas) + shortfall, log_errors)
    sigmas = np.exp(logs)
    means, mean_modes = smoothed(references, means, covariance(sigmas / np.sqrt(sizes), alike))
    # The same comparators at another reference would pass for evidence of spikes in the law.
    pooled = scores[len(scores) // 2] if alike > _SAME_COMPARATORS else np.concatenate(scores)
    typical = _law(means.mean() + np.sqrt(np.mean(sigmas**2)) * pooled / pooled.std(ddof=1), shape)
    return MeasuredLaws(typical, references, means, sigmas, runs, mean_modes * runs**0.5, sigma_modes * runs**0.5)


def measured_drift(samples: Samples, unit: str) -> tuple[float, tuple[str, ...]]:
    """The largest rms movement of the offsets from the file's first temperature, or 0, and a note if one is due."""
    if samples.temperature is None or not np.ptp(samples.temperature):
        return 0.0, ()
    first, moves = samples.temperature[0], []
    references = np.zeros(len(samples.volts)) if samples.reference is None else samples.reference
    for other in set(samples.temperature) - {first}:
        pairs = [
            _paired(samples, (samples.temperature == first) & here, (samples.temperature == other) & here)
            for here in (references == reference for reference in np.unique(references))
        ]
        if _correlation(pairs) < _SAME_COMPARATORS:
            problem = f"its runs at {first:g} and {other:g} °C are not of the same comparators"
            return 0.0, (f"{samples.path}: {problem}, so they give no drift; use one seed, or state offsets.drift",)
        moves.append(np.concatenate([after - before for before, after in pairs]))
    worst = max(moves, key=lambda move: np.mean(move**2))
    common = f"{samples.path}: the offsets move together by {quantity(worst.mean(), unit)} with temperature"
    notes = (f"{common}; that shifts the whole converter, and `drift` takes it as random",)
    return float(np.sqrt(np.mean(worst**2))), notes if abs(worst.mean()) > worst.std() else ()


def _law(volts: Floats, shape: str | None) -> Law:
    return named_law(shape, volts.mean(), volts.std(ddof=1)) if shape else fitted_law(volts)


def _correlation_between_references(samples: Samples, references: Floats) -> float:
    """A sweep that draws the same comparators at every reference makes the same sampling error at all of them."""
    first = True if samples.temperature is None else samples.temperature == samples.temperature[0]
    rows = [first & (samples.reference == reference) for reference in references]
    # These distances lie between those of neighbours and of the two ends.
    pairs = [_paired(samples, one, other) for one, other in zip(rows, rows[len(rows) // 2 :], strict=False)]
    return float(np.clip(_correlation(pairs), 0, _MOST_CORRELATION))


def _paired(samples: Samples, one: Bools, other: Bools) -> tuple[Floats, Floats]:
    """The results of the runs that are in both sets of rows. Without run numbers, they pair off in order."""
    runs = [np.arange(rows.sum()) if samples.run is None else samples.run[rows] for rows in (one, other)]
    _, here, there = np.intersect1d(runs[0], runs[1], return_indices=True)
    return samples.volts[one][here], samples.volts[other][there]


def _correlation(pairs: list[tuple[Floats, Floats]]) -> float:
    """The mean over the pairs that have enough runs in common to tell; 0 if none has."""
    found = [np.corrcoef(one, other)[0, 1] for one, other in pairs if len(one) > 2 and np.ptp(one) and np.ptp(other)]
    return float(np.mean(found)) if found else 0.0
