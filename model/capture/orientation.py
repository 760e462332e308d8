"""Noticing comparator words whose ones lie at the top of the ladder instead of the bottom."""

from pathlib import Path

import numpy as np

from stochadc.model.errors import InputError
from stochadc.model.plan import Plan
from stochadc.model.words import Words, pack, reorient

_ROWS = 4096
_CONVINCING = 256


class OrientationCheck:
    """Compares the ones in the lower and upper halves of the ladder, until enough words have shown the right order."""

    def __init__(self, path: Path, plan: Plan) -> None:
        self._path, self._plan = path, plan
        ladder, half = plan.ladder, plan.levels // 2
        level = np.arange(plan.comparators)[None] // plan.redundancy
        self._lower, self._upper = pack(level < half), pack(level >= plan.levels - half)
        # More than chance or a few dead comparators could tilt a word by.
        self._clear = max(plan.comparators / 16, plan.comparators**0.5)
        high = plan.redundancy * ladder.decisions.cdf(np.median(ladder.decisions.medians))
        self._active = half > 0 and high[:half].sum() - high[-half:].sum() > self._clear
        self._right = self._wrong = self._clearly_wrong = 0

    def check(self, words: Words) -> None:
        if not self._active:
            return
        array = self._plan.spec.array
        words = words[:: 1 + len(words) // _ROWS]
        words = reorient(words, array.comparators, inverted=array.inverted, reversed=array.reversed)
        lower, upper = (np.bitwise_count(words & half).sum(axis=1, dtype=int) for half in (self._lower, self._upper))
        self._right += int((lower > upper).sum())
        self._wrong += int((lower < upper).sum())
        self._clearly_wrong += int((upper - lower > self._clear).sum())
        self._active = (lower - upper > self._clear).sum() < _CONVINCING
        if self._clearly_wrong > 1 and self._wrong > 9 * self._right:
            # The two faults give the same patterns, for mirrored inputs, so the words cannot tell which it is.
            raise InputError(
                f"{self._path}: the comparator words look reversed or inverted. If the bit order is the cause, set "
                f"array.reversed = {str(not array.reversed).lower()}; if the polarity is, set "
                f"array.inverted = {str(not array.inverted).lower()}"
            )
