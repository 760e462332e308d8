"""The bit-true model of on-chip calibration: one function for each of its boxes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Bools, Ints
from .check_rules import CheckRules, Tally
from .compiler import PlanLike, compile_plan
from .plan import AbsoluteTable, Plan
from .run_rules import PERIODS, RunRules, RunStatus


@dataclass(frozen=True, eq=False)
class Run:
    status: RunStatus  # RUNNING if the samples ended first
    plan: Plan  # with the learned table if one took over, and otherwise unchanged
    bins: Ints  # what the histogram port reads afterwards: zeros, unless the run gathered all that it wanted

    def __repr__(self) -> str:
        return f"<Run {self.status.name}, {self.bins.sum()} samples counted>"


def _inside(rules: RunRules, indices: Ints) -> Bools:
    return (indices >= rules.inside.start) & (indices < rules.inside.stop)


def _coverage(rules: RunRules, indices: Ints, *, count_all: bool) -> RunStatus:
    """Samples inside the range are evenly spread over all of it only if the input left it on both sides."""
    covered = count_all or (indices.min() < rules.inside.start and indices.max() >= rules.inside.stop)
    return RunStatus.DONE if covered else RunStatus.NOT_COVERED


def sweep_gate(rules: RunRules, indices: Ints, *, count_all: bool) -> tuple[RunStatus, Ints]:
    """How a run on a ramp ends, and the indices that it counts: all, or those inside the range."""
    inside = _inside(rules, indices)
    outer = np.flatnonzero((indices <= rules.low) | (indices >= rules.high))
    is_high = indices[outer] >= rules.high
    ends = outer[1:][is_high[1:] & ~is_high[:-1]][: PERIODS + 1]
    if not len(ends):
        return RunStatus.RUNNING, indices[:0]
    complete = len(ends) > PERIODS
    run = np.arange(ends[0] + 1, ends[-1] + 1 if complete else len(indices))
    counted = run if count_all else run[inside[run]]

    inside_so_far = np.cumsum(inside)
    short = inside_so_far[ends[1:] - 1] - inside_so_far[ends[:-1]] < 1 << rules.period_bits
    # Each verdict stands with the sample that brings it. The earliest wins, then the first listed.
    verdicts = [(end, RunStatus.TOO_FAST) for end in ends[1:][short]]
    verdicts += [(sample, RunStatus.TOO_SLOW) for sample in counted[(1 << rules.count_bits) - 1 :][:1]]
    if complete:
        verdicts.append((ends[-1], _coverage(rules, indices[run], count_all=count_all)))
    return min(verdicts, key=lambda verdict: verdict[0], default=(0, RunStatus.RUNNING))[1], indices[counted]


def hit_gate(rules: RunRules, indices: Ints, hits: int, *, count_all: bool) -> tuple[RunStatus, Ints]:
    """The same for a run that counts `hits` samples, in any order."""
    counted = np.flatnonzero(count_all | _inside(rules, indices))[:hits]
    if len(counted) < hits:
        return RunStatus.RUNNING, indices[counted]
    return _coverage(rules, indices[: counted[-1] + 1], count_all=count_all), indices[counted]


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


def _residuals(check: CheckRules, plan: Plan, learned: Plan) -> Ints:
    return (learned.absolute_table.table - plan.absolute_table.table)[check.points]


def _within(tally: Tally, residuals: Ints) -> bool:
    return tally.weights @ residuals >> tally.shift in (-1, 0)


def fitted_ramp(plan: Plan, rules: RunRules, draft: Plan) -> tuple[int, int]:
    """The ends that give a table drafted with `own_ramp` the gain and offset of the built-in one, by least squares."""
    residuals = _residuals(rules.check, plan, draft)
    low, span = (
        own + (int(tally.weights @ residuals) + (1 << tally.shift) // 2 >> tally.shift)
        for own, tally in zip(rules.own_ramp, rules.check.fit, strict=True)
    )
    # Only a table that is nothing like the built-in one gives ends that overflow their registers.
    limit = 1 << rules.ramp_bits
    return (low + limit // 2) % limit - limit // 2, span % limit


def table_check(check: CheckRules, plan: Plan, learned: Plan) -> bool:
    """Whether the spec's offsets can explain how far the learned table lies from the built-in one."""
    residuals = _residuals(check, plan, learned)
    shapes_fit = all(_within(shape, residuals) for shape in check.shapes)
    return shapes_fit and _within(check.distance, np.abs(residuals)) and np.abs(residuals).max() <= check.peak


def self_calibrate(
    source: PlanLike,
    indices: ArrayLike,
    ramp: tuple[int, int] = (0, 0),
    *,
    hits: int = 0,
    gather: bool = False,
    trust: bool = False,
) -> Run:
    """What the core does with these table indices of lane 0.

    `ramp` is `i_ramp_low` and `i_ramp_span`; the keywords are `i_run_hits`, `i_run_gather` and `i_run_trust`.
    """
    plan, heard = compile_plan(source), np.asarray(indices, np.int64)
    rules, stated, nothing = RunRules.of(plan), ramp[1] != 0, histogram(plan, heard[:0])
    if not (rules.holds(*ramp) and 0 <= hits < 1 << rules.count_bits):
        return Run(RunStatus.REFUSED, plan, nothing)
    if 0 < hits < rules.fewest_hits and not gather:
        return Run(RunStatus.TOO_FAST, plan, nothing)
    gate = partial(hit_gate, hits=hits) if hits else sweep_gate
    status, counted = gate(rules, heard, count_all=stated or gather)
    if status != RunStatus.DONE:
        return Run(status, plan, nothing)
    bins = histogram(plan, counted)
    if gather:
        return Run(RunStatus.DONE, plan, bins)
    ends = ramp if stated else fitted_ramp(plan, rules, integrator(plan, rules, bins, rules.own_ramp))
    learned = integrator(plan, rules, bins, ends)
    if trust or table_check(rules.check, plan, learned):
        return Run(RunStatus.DONE, learned, bins)
    return Run(RunStatus.REFUSED, plan, bins)
