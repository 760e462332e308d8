"""How far the true offset laws may lie from those that were fitted to a Monte Carlo run."""

from dataclasses import dataclass

import numpy as np

from stochadc.model.arrays import Floats


@dataclass(frozen=True, eq=False)
class FitError:
    """The sampling error of a fit. Each mode is one independent way to be wrong, as its size at every level.

    The sizes are those of a single run, and fall as `1 / √runs`; so `replace(error, runs=…)` shows what more runs buy.
    """

    runs: int
    mean_modes: Floats  # [modes, n], in volts; no modes if the spec states the mean
    sigma_modes: Floats  # [modes, n], of log σ

    def __repr__(self) -> str:
        return f"<FitError of {self.runs} runs: mean ± {self.mean.max():.2g}, sigma ± {self.sigma.max():.1%}>"

    @property
    def mean(self) -> Floats:
        """The standard error of each level's mean, in volts."""
        return np.linalg.norm(self.mean_modes, axis=0) / np.sqrt(self.runs)

    @property
    def sigma(self) -> Floats:
        """The standard error of each level's σ, as a share of it."""
        return np.linalg.norm(self.sigma_modes, axis=0) / np.sqrt(self.runs)
