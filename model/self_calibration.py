"""The bit-true model of on-chip calibration: one function for each of its boxes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Ints
from .plan import AbsoluteTable, Plan
from .run_rules import PERIODS, RunRules, RunStatus


@dataclass(frozen=True)
class Run:
    status: RunStatus  # RUNNING if the samples ended first
    plan: Plan  # with the learned table if the run is DONE, and otherwise unchanged


def sweep_gate(rules: RunRules, indices: Ints, *, stated: bool) -> tuple[RunStatus, Ints]:
    """How the run ends, and the indices that it counts."""
    inside = (indices >= rules.inside.start) & (indices < rules.inside.stop)
    outer = np.flatnonzero((indices <= rules.low) | (indices >= rules.high))
    is_high = indices[outer] >= rules.high
    ends = outer[1:][is_high[1:] & ~is_high[:-1]][: PERIODS + 1]
    if not len(ends):
        return RunStatus.RUNNING, indices[:0]
    complete = len(ends) > PERIODS
    run = np.arange(ends[0] + 1, ends[-1] + 1 if complete else len(indices))
    counted = run if stated else run[inside[run]]

    inside_so_far = np.cumsum(inside)
    short = inside_so_far[ends[1:] - 1] - inside_so_far[ends[:-1]] < 1 << rules.period_bits
    # Each verdict stands with the sample that brings it. The earliest wins, then the first listed.
    verdicts = [(end, RunStatus.TOO_FAST) for end in ends[1:][short]]
    verdicts += [(sample, RunStatus.TOO_SLOW) for sample in counted[(1 << rules.count_bits) - 1 :][:1]]
    if complete:
        covered = stated or (indices[run].min() < rules.inside.start and indices[run].max() >= rules.inside.stop)
        verdicts.append((ends[-1], RunStatus.DONE if covered else RunStatus.NOT_COVERED))
    return min(verdicts, key=lambda verdict: verdict[0], default=(0, RunStatus.RUNNING))[1], indices[counted]


def histogram(plan: Plan, indices: Ints) -> Ints:
    return np.bincount(indices, minlength=plan.comparators + 1)


def integrator(plan: Plan, rules: RunRules, bins: Ints, ramp: tuple[int, int]) -> Plan:
    """Each index lies as far along the ramp as the share of the samples that fall below the middle of its bin."""
    (low, span), one = ramp, 1 << rules.fraction_bits
    share = np.minimum((2 * np.cumsum(bins) - bins) * one // (2 * bins.sum()), one - 1)
    codes = low + (span * share + one // 2) // one
    # An index that the ramp never got down to, or up to, may stand for any voltage beyond it.
    codes[share == 0], codes[share == one - 1] = -1, plan.max_code + 1
    codes[[0, -1]] = -1, plan.max_code + 1
    table = np.clip(codes, 0, plan.max_code)
    return replace(plan, output=AbsoluteTable(table, table != codes))


def self_calibrate(plan: Plan, indices: ArrayLike, ramp: tuple[int, int] = (0, 0)) -> Run:
    """What the core does with these table indices of lane 0, `ramp` being `i_ramp_low` and `i_ramp_span`."""
    rules, stated = RunRules.of(plan), ramp[1] != 0
    status, counted = sweep_gate(rules, np.asarray(indices, np.int64), stated=stated)
    if status != RunStatus.DONE:
        return Run(status, plan)
    return Run(status, integrator(plan, rules, histogram(plan, counted), ramp if stated else rules.own_ramp))
