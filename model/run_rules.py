"""The constants of an on-chip calibration run, which its model and its RTL both read."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

import numpy as np

from .check_rules import CheckRules
from .compiler import PlanLike, compile_plan
from .errors import InputError
from .plan import Plan

PERIODS = 8
# A ramp that is locked to the clock repeats its voltages, so each period alone must resolve the thresholds.
_SAMPLES_PER_COMPARATOR = 8
_SLOWEST_OVER_FASTEST = 128  # the ramp rates that a run takes; each doubling costs every bin a bit
_RAMP_EXTRA_BITS = 2  # a ramp may span up to four times the range
_GUARD_BITS = 5  # so that rounding a share moves an entry by an eighth of a code at most, even on the widest ramp


class RunStatus(IntEnum):
    IDLE = 0
    RUNNING = 1
    DONE = 2
    ABORTED = 3
    TOO_FAST = 4
    TOO_SLOW = 5
    NOT_COVERED = 6
    REFUSED = 7


@dataclass(frozen=True, kw_only=True)
class RunRules:
    inside: range  # the indices that the plan's own table does not clip
    low: int  # a period ends at the first index from `high` up that follows one up to `low`
    high: int
    own_ramp: tuple[int, int]  # the lowest code and the span that `inside` stands for
    period_bits: int  # a period needs `2**period_bits` samples inside the range
    count_bits: int  # a run must count fewer than `2**count_bits` samples
    ramp_bits: int  # of the ramp's lowest code, which is signed, and of its span
    fraction_bits: int  # of an index's place along the ramp
    check: CheckRules = field(repr=False)

    @property
    def fewest_hits(self) -> int:
        """As many as the fastest ramp gives."""
        return PERIODS << self.period_bits

    @property
    def refused_span(self) -> int:
        """The highest value of `i_ramp_span`. It stands for any setting that is too wide for its port."""
        return (1 << self.ramp_bits) - 1

    def holds(self, low: float, span: float) -> bool:
        """Whether the ports can hold this ramp, in codes."""
        return -(1 << self.ramp_bits - 1) <= low < 1 << self.ramp_bits - 1 and 0 <= span < self.refused_span

    @staticmethod
    def of(source: PlanLike) -> "RunRules":
        return _rules_of(compile_plan(source))


@lru_cache(maxsize=8)
def _rules_of(plan: Plan) -> RunRules:
    usable = np.flatnonzero(~plan.absolute_table.clips)
    if len(usable) < 4:
        raise InputError(
            f'backend.calibration = "on-chip": only {len(usable)} table entries lie inside the range, and '
            'following a ramp takes 4; use "table"'
        )
    first, last, table = int(usable[0]), int(usable[-1]), plan.absolute_table.table
    # An entry is the middle of its cell, and the outermost cells reach half a step further.
    bottom = max(0, int(table[first] - (table[first + 1] - table[first]) // 2))
    top = min(plan.max_code, int(table[last] + (table[last] - table[last - 1]) // 2))
    inside, own_ramp = range(first, last + 1), (bottom, top - bottom)
    period_bits = (_SAMPLES_PER_COMPARATOR * plan.comparators - 1).bit_length()
    return RunRules(
        inside=inside,
        low=first + (last - first) // 4,
        high=last - (last - first) // 4,
        own_ramp=own_ramp,
        period_bits=period_bits,
        count_bits=period_bits + (PERIODS * _SLOWEST_OVER_FASTEST - 1).bit_length(),
        ramp_bits=plan.code_bits + _RAMP_EXTRA_BITS,
        fraction_bits=max(plan.code_bits + _GUARD_BITS, period_bits),
        # The ends are rounded to codes, and the fastest ramp takes steps of its own.
        check=CheckRules.of(plan, inside, own_ramp, slack=0.5 + plan.max_code / (1 << period_bits)),
    )


def ramp_codes(source: PlanLike, low: float, high: float) -> tuple[int, int]:
    """`i_ramp_low` and `i_ramp_span` for a ramp between these volts."""
    plan = compile_plan(source)
    bottom, top = np.rint((np.array([low, high], float) - plan.volts_at_zero) / plan.volts_per_code)
    if not (top > bottom and RunRules.of(plan).holds(bottom, top - bottom)):
        raise InputError(
            f"a ramp from {low:g} to {high:g} V: it must rise, start within twice the range of "
            "code 0, and span less than four times the range"
        )
    return int(bottom), int(top - bottom)
