# amaranth: UnusedElaboratable=no
"""The mask of a pruned core: one flip-flop for each comparator."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.bits import gather, join
from stochadc.hdl.logic.delay import delayed
from stochadc.model.mask_port import MASK_WORD_BITS, mask_words
from stochadc.model.plan import Plan

from .ports import CalibrationPorts

# Up to here the decoder is one LUT, and registers before it would be a large part of the whole.
_WORDS_WRITTEN_DIRECTLY = 4


class LoadableMask(CalibrationPorts, wiring.Component):
    """Holds the mask. `o_mask` is `o_enable` in the plain order that the lanes work in."""

    o_mask: Signal

    def __init__(self, plan: Plan) -> None:
        self._plan, self._built_in = plan, mask_words(plan).tolist()
        self.mask_latency = 1 + (len(self._built_in) > _WORDS_WRITTEN_DIRECTLY)
        self.latencies = {"mask_latency": self.mask_latency}
        self.ports = {
            "i_mask_write": In(1),
            "i_mask_index": In(max(1, (len(self._built_in) - 1).bit_length())),
            "i_mask_word": In(min(MASK_WORD_BITS, plan.comparators)),
            "i_mask_revert": In(1),
            "o_mask_loaded": Out(1),
            "o_enable": Out(plan.comparators),
        }
        super().__init__({"o_mask": Out(plan.comparators), **self.ports})

    def facts(self) -> dict[str, Any]:
        """The manifest's section on calibration."""
        return {"mask_port": {"keep": self._plan.max_code, "words": len(self._built_in), **self.latencies}}

    def elaborate(self, platform: object) -> Module:
        m, comparators, stages = Module(), self._plan.comparators, self.mask_latency - 1
        chosen = Cat(self.i_mask_write & (self.i_mask_index == index) for index in range(len(self._built_in)))
        writes = delayed(m, "writes", chosen, stages)
        new_word = delayed(m, "new_word", self.i_mask_word, stages, reset_less=True)
        revert = delayed(m, "revert", self.i_mask_revert, stages)
        words = []
        for index, built_in in enumerate(self._built_in):
            width = min(MASK_WORD_BITS, comparators - index * MASK_WORD_BITS)
            words.append(Signal(width, name=f"mask{index}", init=built_in))
            with m.If(revert):
                m.d.sync += words[-1].eq(built_in)
            with m.Elif(writes[index]):
                m.d.sync += words[-1].eq(new_word)
        m.d.sync += self.o_mask_loaded.eq(~revert & (self.o_mask_loaded | writes.any()))
        m.d.comb += self.o_enable.eq(join(words))
        backwards = self._plan.spec.array.reversed
        m.d.comb += self.o_mask.eq(gather(self.o_enable, range(comparators)[::-1]) if backwards else self.o_enable)
        return m
