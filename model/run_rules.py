"""The constants of an on-chip calibration run, which its model and its RTL both read."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from .errors import InputError
from .plan import Plan

PERIODS = 8
# A ramp that is locked to the clock repeats its voltages, so each period alone must resolve the thresholds.
_SAMPLES_PER_COMPARATOR = 8
_SLOWEST_OVER_FASTEST = 128


class RunStatus(IntEnum):
    IDLE = 0
    RUNNING = 1
    DONE = 2
    ABORTED = 3
    TOO_FAST = 4
    TOO_SLOW = 5
    NOT_COVERED = 6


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

    @classmethod
    def of(cls, plan: Plan) -> Self:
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
        period_bits = (_SAMPLES_PER_COMPARATOR * plan.comparators - 1).bit_length()
        return cls(
            inside=range(first, last + 1),
            low=first + (last - first) // 4,
            high=last - (last - first) // 4,
            own_ramp=(bottom, top - bottom),
            period_bits=period_bits,
            count_bits=period_bits + (PERIODS * _SLOWEST_OVER_FASTEST - 1).bit_length(),
            ramp_bits=plan.code_bits + 2,
            fraction_bits=max(plan.code_bits + 5, period_bits),
        )


def ramp_codes(plan: Plan, low: float, high: float) -> tuple[int, int]:
    """`i_ramp_low` and `i_ramp_span` for a ramp between these volts."""
    limit = 1 << RunRules.of(plan).ramp_bits
    bottom, top = np.rint((np.array([low, high], float) - plan.volts_at_zero) / plan.volts_per_code)
    if not (-limit // 2 <= bottom < limit // 2 and 0 < top - bottom < limit):
        raise InputError(
            f"a ramp from {low:g} to {high:g} V: it must rise, start within twice the range of code 0, "
            "and span less than four times the range"
        )
    return int(bottom), int(top - bottom)
