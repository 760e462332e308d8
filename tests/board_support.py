"""What the tests of the boards share."""

import numpy as np
from support import make_spec

from stochadc.boards.simulated import SimulatedPort
from stochadc.model.compiler import compile_plan, with_table

ICEBREAKER_PINS = [f"pmod_{pmod}:{pin}" for pmod in (0, 1) for pin in (1, 2, 3, 4, 7, 8, 9, 10)]


def small_plan(*, pins=None, **settings):
    """Sixteen comparators with a loadable table, which is the least that makes every part of the design work."""
    sections = {"board": {"pins": pins}} if pins else None
    return compile_plan(make_spec(4, 4, sections=sections, **{"window": 3, "calibration": "table"} | settings))


def random_table(plan, seed):
    return with_table(plan, np.random.default_rng(seed).uniform(-0.5, 3.5, plan.comparators + 1))


class FaultyLine(SimulatedPort):
    """A simulated board behind a line that spoils one byte: the one at `sent_at` or `heard_at`, counted from now."""

    sent_at = heard_at = None
    replacement = b""

    def _pass(self, data, counter):
        place = getattr(self, counter)
        if place is None:
            return data
        setattr(self, counter, None if place < len(data) else place - len(data))
        return data[:place] + self.replacement + data[place + 1 :] if place < len(data) else data

    def write(self, data):
        super().write(self._pass(data, "sent_at"))
        return len(data)

    def read(self, size=1):
        data = self._pass(super().read(size), "heard_at")
        return data + super().read(size - len(data))
