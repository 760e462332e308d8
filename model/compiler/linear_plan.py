"""The plan of the paper's own circuit: one linear step from the window's middle, with no table."""

from functools import partial
from typing import NamedTuple

import numpy as np

from stochadc.model.arrays import Floats, Ints, nearest
from stochadc.model.plan import Linear, Plan
from stochadc.model.spec import Spec
from stochadc.model.statistics.ladder import Ladder

from .forecast import Forecast
from .sizing import CODE_BUDGET, ROUNDING_BUDGET, VOTE, choose_code_bits
from .weighted_plans import centres_and_levels, saturating_plan, weighted_window

_FINEST_BITS = 24
# A window sees three σ beyond its lowest and its highest level.
_SIGMAS_SEEN = 6


def linear_plan(spec: Spec, forecast: Forecast) -> Plan:
    """`w0 + Σ w_k T_k` (eq. 31), with both in codes."""
    ladder, backend = forecast.ladder, spec.backend
    if backend.weights == "unit" or (backend.weights is None and ladder.decisions.bounded):
        return _plan(spec, forecast, unit=True)[0]
    weighted, error = _plan(spec, forecast, unit=False)
    if backend.weights is None and forecast.voters > 1 and ladder.spacing:
        # Only equal weights get the small circuit.
        equal, equal_error = _plan(spec, forecast, unit=True)
        if equal_error <= max(VOTE.ceiling * forecast.bound, (1 + VOTE.most) * error):
            return equal
    return weighted


def _plan(spec: Spec, forecast: Forecast, *, unit: bool) -> tuple[Plan, float]:
    """With equal weights or with `η′`, and its mean square error."""
    ladder = forecast.ladder
    code_bits = choose_code_bits(spec, ladder, forecast.absolute_error(forecast.widest))
    step = partial(_Step.of, ladder, ladder.span / ((1 << code_bits) - 1), unit=unit)
    window = weighted_window(
        spec,
        forecast,
        by_steps=unit and forecast.voters > 1 and bool(ladder.spacing),
        own_error=lambda faulty, size: step(size).error(faulty, _FINEST_BITS),
    )
    chosen = step(window)
    if weight_bits := spec.backend.weight_bits:
        bits = max(0, int(np.floor(np.log2(((1 << weight_bits) - 1) / max(chosen.gains.max(), 1e-9)))))
    else:
        # Rounding that happens to help counts too: it would make this some other estimator than the one asked for.
        ideal, spare = chosen.error(forecast, _FINEST_BITS), (ROUNDING_BUDGET - CODE_BUDGET) / 2
        sizes = range(_FINEST_BITS + 1)
        bits = next(bits for bits in sizes if abs(chosen.error(forecast, bits) - ideal) <= spare * ideal)
    weights, base = chosen.rounded(bits)
    plan = saturating_plan(spec, ladder, weights, Linear(base=base, fraction_bits=bits), code_bits)
    return plan, chosen.error(forecast, bits)


class _Step(NamedTuple):
    """The linear step before rounding, in codes. It has a row for each window position, or one for all."""

    code_volts: float
    centres: Floats
    gains: Floats
    expected: Floats  # each level's mean count at the centre

    @classmethod
    def of(cls, ladder: Ladder, code_volts: float, window: int, *, unit: bool) -> "_Step":
        laws, (middles, levels) = ladder.decisions, centres_and_levels(ladder, window)
        slopes = np.ones(levels.shape) if unit else laws.slope(middles, levels)
        information = ladder.redundancy * (slopes * laws.pdf(middles, levels)).sum(axis=1, keepdims=True)
        # Between sparse levels the information vanishes. No level may then move the estimate beyond the window's sight.
        reach = np.ptp(laws.origins[levels], axis=1, keepdims=True) + _SIGMAS_SEEN * laws.sigma
        gains = np.minimum(slopes / np.maximum(information, 1e-100), reach / ladder.redundancy) / code_volts
        centres = (ladder.centres(window) - ladder.low) / code_volts
        return cls(code_volts, centres, gains, ladder.redundancy * laws.cdf(middles, levels))

    def rounded(self, bits: int) -> tuple[Ints, Ints]:
        """The weights and the bases, with this many bits of fraction."""
        # With no weight of zero, only an empty window has an empty sum, so the ends can be told apart.
        weights = np.maximum(1, nearest(self.gains * 2**bits))
        return weights, nearest(self.centres * 2**bits - (weights * self.expected).sum(axis=1) + (2**bits - 1) / 2)

    def error(self, forecast: Forecast, bits: int) -> float:
        (weights, base), volts = self.rounded(bits), self.code_volts / 2**bits
        return forecast.linear_error(weights * volts, forecast.ladder.low + (base - (2**bits - 1) / 2) * volts)
