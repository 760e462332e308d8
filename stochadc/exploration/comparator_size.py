"""The comparators' best size by Pelgrom's law, and the conventional flash converter to hold a design against."""

from dataclasses import replace
from math import ceil, floor

import numpy as np

from stochadc.model.evaluation.chip_figures import Spread
from stochadc.model.plan import Plan

from .design_search import Option, Search
from .geometry import Geometry
from .prediction import rough_comparators
from .requirement import MAX_SIZE, Requirement, analog_keys

# Offsets this far below the rms error allowed add 4% to it, so a still larger comparator gains nothing.
_SMALLEST_SIGMA = 0.3
# What a flash converter keeps of a partial spec's backend.
_TECHNOLOGY = ("family", "liberty", "mhz", "logic_depth", "lanes", "input_stages")


def best_size(need: Requirement, seed: int) -> float:
    """The size with the lowest quote: sizes double, and then the two beside the best are tried."""
    largest = np.clip(need.ladder.thresholds.sigma**2 * need.size / need.error / _SMALLEST_SIGMA**2, 1, MAX_SIZE)
    quotes: dict[float, float] = {}

    def ask(size: float) -> None:
        sized = replace(need, size=size)
        fewest = rough_comparators(sized)
        hopeless = fewest * sized.prices.comparator(sized.base) > min(quotes.values(), default=np.inf)
        quotes[size] = np.inf if hopeless or fewest > need.max_comparators else Search(sized, seed).quote()

    # Large comparators come first: their few are quick to price, and rule out the slow arrays of many.
    for power in range(floor(np.log2(largest)), -1, -1):
        ask(2.0**power)
    best = min(quotes, key=quotes.__getitem__)
    for size in (0.7 * best, 1.4 * best):
        if 1 <= size <= MAX_SIZE:
            ask(_rounded(size))
    return min(quotes, key=quotes.__getitem__)


def flash_converters(need: Requirement, seed: int) -> list[tuple[Requirement, Plan, Spread]]:
    """For the two narrowest codes that could do: 2ᵇ - 1 comparators, as small as will pass, and a ones counter."""
    narrowest = ceil(np.log2(2**need.bits + 1))
    widths = [bits for bits in (narrowest, narrowest + 1) if (1 << bits) - 1 <= need.max_comparators]
    return [found for bits in widths if (found := _smallest_flash(need, bits, seed))]


def _smallest_flash(need: Requirement, bits: int, seed: int) -> tuple[Requirement, Plan, Spread] | None:
    ladder, levels = need.ladder, (1 << bits) - 1
    step = ladder.span / levels
    keys = analog_keys(need.given) | {key: need.given.get(key) for key in (f"backend.{name}" for name in _TECHNOLOGY)}
    keys |= {"array.levels": levels, "array.redundancy": 1, "array.range": (ladder.low, ladder.high)}
    keys |= {"array.spacing": float(f"{step:.7g}"), "array.first": None}
    keys |= {"backend.select": "exact", "backend.window": levels, "backend.weights": "unit", "backend.code_bits": bits}
    part: dict[str, dict[str, object]] = {}
    for key, value in keys.items():
        section, _, name = key.partition(".")
        part.setdefault(section, {})[name] = value
    flash = replace(need, part=part, calibrated=False, size=1.0)
    if (room := Search(flash, seed).room - step**2 / 12) <= 0:
        return None
    # Each threshold's offset adds its variance to the error. Counting the ones averages a little, so start lower.
    size, growth = max(1.0, 0.7 * flash.ladder.thresholds.sigma**2 / room), 1.08
    while size <= MAX_SIZE:
        sized = replace(flash, size=_rounded(size))
        if passed := Search(sized, seed).confirm(Option(Geometry(levels, 1))):
            return sized, *passed
        size, growth = size * growth, growth**1.15
    return None


def _rounded(size: float) -> float:
    return float(f"{size:.3g}")
