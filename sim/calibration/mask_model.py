"""What a pruned core's mask port must show, clock by clock."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from stochadc.hdl.core import Core
from stochadc.model.arrays import Ints
from stochadc.model.compiler.pruned_plan import with_mask
from stochadc.model.mask_port import MaskPort, enable_bits, mask_words
from stochadc.model.plan import Plan
from stochadc.sim.clocks import Inputs, Outputs
from stochadc.sim.coverage import Coverage


@dataclass(frozen=True)
class _Shown:
    plan: Plan
    words: Ints
    loaded: bool


class MaskModel:
    def __init__(self, core: Core, coverage: Coverage) -> None:
        self._plan, self._coverage, self._port = core.plan, coverage, MaskPort(core.plan)
        self._built_in = _Shown(core.plan, mask_words(core.plan), False)
        self._coming = deque([self._built_in] * core.mask_latency)  # from this clock on
        # A sample meets the mask after the input stages, and the rest of the latency later its code comes out.
        self._met = deque([self._built_in] * (core.latency - core.plan.spec.backend.input_stages))

    def follow(self, inputs: Inputs, outputs: Outputs | None) -> tuple[dict[str, Ints], list[tuple[int, Plan]]]:
        """The outputs that are due on these clocks, and the plans that their codes follow, each from some clock on."""
        columns = [inputs.port(f"i_mask_{name}") for name in ("write", "index", "word", "revert")]
        quiet = not (columns[0].any() or columns[3].any()) and all(
            state is self._built_in for state in (*self._coming, *self._met)
        )
        shown, plans = [], list[tuple[int, Plan]]()
        rows = zip(inputs.reset.tolist(), *(column.tolist() for column in columns), strict=True)
        for clock, row in enumerate([next(rows)] if quiet else rows):
            state = self._next(*row)
            shown.append(self._coming.popleft())
            self._coming.append(state)
            if row[0]:
                self._coming = deque([self._built_in] * len(self._coming))
            self._met.append(shown[-1])
            if (plan := self._met.popleft().plan) is not (plans[-1][1] if plans else None):
                plans.append((clock, plan))
        words, loaded = np.array([state.words for state in shown]), np.array([[state.loaded] for state in shown])
        ports = {"o_enable": words, "o_mask_loaded": loaded}
        return {name: np.broadcast_to(rows, (len(inputs), len(rows[0]))) for name, rows in ports.items()}, plans

    def _next(self, reset: bool, write: int, index: int, word: int, revert: int) -> _Shown:
        if not (reset or write or revert):
            return self._coming[-1]
        self._port.clock(index=index, word=word if write else None, revert=bool(revert or reset))
        if not self._port.loaded:
            return self._built_in
        self._coverage.mark("mask_bits", np.flatnonzero(self._port.enable != enable_bits(self._plan)))
        plan = with_mask(self._plan, self._port.mask)
        return _Shown(plan, mask_words(plan), True)
