"""Bayesian estimation of one scalar, for any likelihood and prior, by quadrature over cells."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from .arrays import Floats, chunks

Rule = Literal["mmse", "mmae", "map"]
Estimator = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Posterior:
    """A density for each of several observations, taken as even within each cell."""

    edges: Floats  # [cells + 1], rising
    log_weights: Floats  # [observations, cells]: each cell's mass, up to a constant for each row

    @cached_property
    def middles(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.edges)

    @cached_property
    def masses(self) -> Floats:
        return special.softmax(self.log_weights, axis=1)

    def estimate(self, rule: Rule) -> Floats:
        return {"mmse": self.mean, "mmae": self.median, "map": self.mode}[rule]()

    def mean(self) -> Floats:
        return self.masses @ self.middles

    def median(self) -> Floats:
        below = np.cumsum(self.masses, axis=1)
        rows, cell = np.arange(len(below)), (below >= 0.5).argmax(axis=1)
        return self.edges[cell + 1] - self.widths[cell] * (below[rows, cell] - 0.5) / self.masses[rows, cell]

    def mode(self) -> Floats:
        """The middle of the densest cell, moved to the top of a parabola through it and its neighbours."""
        density = self.log_weights - np.log(self.widths)
        cell = density.argmax(axis=1)
        near = np.clip(cell[:, None] + [-1, 0, 1], 0, len(self.widths) - 1)
        points, heights = self.middles[near], np.take_along_axis(density, near, axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            rise, fall = (np.diff(heights) / np.diff(points)).T
            top = (points[:, 0] + points[:, 1] + (points[:, 2] - points[:, 0]) * rise / (rise - fall)) / 2
        # One cell that spans a whole plateau is no parabola, and its middle is the fairest of its modes.
        smooth = np.isfinite(top) & (
            self.widths[cell] < 4 * self.widths[near].max(axis=1, where=[True, False, True], initial=0)
        )
        return np.where(smooth, np.clip(top, self.edges[cell], self.edges[cell + 1]), self.middles[cell])

    def square_risk(self, estimates: Floats) -> Floats:
        """The conditional risk `E[(x - estimate)² | observation]`."""
        return (self.masses * ((self.middles - estimates[:, None]) ** 2 + self.widths**2 / 12)).sum(axis=1)

    def absolute_risk(self, estimates: Floats) -> Floats:
        """The conditional risk `E[|x - estimate| | observation]`."""
        distance = self.edges - estimates[:, None]
        return (self.masses * np.diff(distance * np.abs(distance)) / (2 * self.widths)).sum(axis=1)

    def miss_risk(self, estimates: Floats, tolerance: float) -> Floats:
        """The conditional risk of a hit-or-miss cost: the chance that `x` lies more than `tolerance` away."""
        covered = np.diff(np.clip(self.edges - estimates[:, None], -tolerance, tolerance))
        return 1 - (self.masses * covered / self.widths).sum(axis=1)


class Errors(NamedTuple):
    bias: float
    variance: float
    mse: float


@dataclass(frozen=True, eq=False)
class Problem:
    """A likelihood and a prior.

    `log_likelihood(observations, values)` gives `[observations, values]`, and `log_prior(values)` a density.
    A risk sums over the `outcomes` given, with `weights` of 1 for discrete ones and a quadrature's for continuous ones.
    """

    log_likelihood: Callable[[Floats, Floats], Floats]
    log_prior: Callable[[Floats], Floats]
    edges: Floats  # rising, over the prior's support

    def posterior(self, observations: Floats) -> Posterior:
        middles = (self.edges[1:] + self.edges[:-1]) / 2
        prior = special.log_softmax(self.log_prior(middles) + np.log(np.diff(self.edges)))
        return Posterior(self.edges, self.log_likelihood(observations, middles) + prior)

    def estimator(self, rule: Rule) -> Estimator:
        return lambda observations: np.concatenate(
            [self.posterior(observations[rows]).estimate(rule) for rows in chunks(len(observations), len(self.edges))]
        )

    def bayes_risk(
        self,
        estimator: Estimator,
        outcomes: Floats,
        weights: Floats | float = 1.0,
        risk: Callable[[Posterior, Floats], Floats] = Posterior.square_risk,
    ) -> float:
        """The estimator's mean cost: its conditional risk, weighed by each outcome's chance."""
        shares = []
        for rows in chunks(len(outcomes), len(self.edges)):
            posterior = self.posterior(outcomes[rows])
            shares.append(np.exp(posterior.log_weights).sum(axis=1) * risk(posterior, estimator(outcomes[rows])))
        return float((np.concatenate(shares) * weights).sum())

    def errors_at(self, value: float, estimator: Estimator, outcomes: Floats, weights: Floats | float = 1.0) -> Errors:
        """The estimator's errors when the true value is fixed."""
        chances = np.exp(self.log_likelihood(outcomes, np.array([value]))[:, 0]) * weights
        errors = estimator(outcomes) - value
        bias, mse = float(chances @ errors), float(chances @ errors**2)
        return Errors(bias, mse - bias**2, mse)
