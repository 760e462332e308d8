"""The plan `table[first × r + S]`: a plain count of the window, and a table over the whole ladder."""

import numpy as np

from stochadc.model.arrays import Floats, Ints, nearest
from stochadc.model.plan import AbsoluteTable, Plan
from stochadc.model.spec import Spec
from stochadc.model.statistics.ladder import Ladder

from .forecast import Forecast
from .sizing import calibrated_error, choose_code_bits, choose_stride, choose_window, spare_rounding
from .straight_table import straightened


def absolute_plan(spec: Spec, forecast: Forecast, *, calibrated: bool) -> Plan:
    """With the `ml` table. A plan that will be `calibrated` gets a code fine enough for what that gains."""
    ladder, window = forecast.ladder, choose_window(spec, forecast, Forecast.absolute_error)
    volts = forecast.count_table
    if spec.backend.output == "index":
        indices = unclipped_table(forecast, np.arange(len(volts)))
        return counting_plan(spec, ladder, window, indices, (len(volts) - 1).bit_length())
    error = forecast.absolute_error(window)
    code_bits = choose_code_bits(spec, ladder, min(error, calibrated_error(ladder)) if calibrated else error)
    if calibrated or spec.backend.select != "vote":
        return counting_plan(spec, ladder, window, rounded_table(ladder, code_bits, volts), code_bits)
    # `vote` spends the rounding budget on a table that is cheap to build.
    max_code = (1 << code_bits) - 1
    code_volts = ladder.span / max_code
    allowed = 1 / 12 + spare_rounding(error, code_volts) / code_volts**2
    codes = straightened((volts - ladder.low) / code_volts, max_code, allowed)
    return counting_plan(spec, ladder, window, _saturated(codes, max_code), code_bits)


def counting_plan(spec: Spec, ladder: Ladder, window: int, output: AbsoluteTable, code_bits: int) -> Plan:
    """A plan whose weights are all ones. Its window is wider than this centred one if it moves in strides."""
    stride = min(choose_stride(spec, window), spec.array.level_count - window + 1)
    weights = np.ones((1, window + stride - 1), np.int64)
    return Plan(spec=spec, ladder=ladder, weights=weights, output=output, code_bits=code_bits, stride=stride)


def rounded_table(ladder: Ladder, code_bits: int, index_volts: Floats) -> AbsoluteTable:
    """These volts as codes, which saturate outside the range."""
    max_code = (1 << code_bits) - 1
    return _saturated(nearest((index_volts - ladder.low) / (ladder.span / max_code)), max_code)


def _saturated(codes: Ints, max_code: int) -> AbsoluteTable:
    # With no comparator high, or none low, the input may be any distance outside the range.
    codes[[0, -1]] = -1, max_code + 1
    table = np.clip(codes, 0, max_code).astype(np.int64)
    return AbsoluteTable(table, table != codes)


def unclipped_table(forecast: Forecast, codes: Ints) -> AbsoluteTable:
    """These codes as they are, flagged at the indices where the input looks out of range."""
    clips = (forecast.count_table < forecast.ladder.low) | (forecast.count_table > forecast.ladder.high)
    clips[[0, -1]] = True
    return AbsoluteTable(codes, clips)
