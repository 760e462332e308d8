"""Driving a core from cocotb."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cocotb.clock import Clock
from cocotb.triggers import RisingEdge

from stochadc.model.words import to_integers

from .clocks import Inputs, Outputs

if TYPE_CHECKING:
    from stochadc.hdl.core import Core


class Driver:
    """Applies blocks of inputs to `dut`, a clock at a time, and records the outputs.

    Given the `core`, it holds that core's other inputs at zero, such as a calibration port; the bench may drive them
    afterwards. It starts a clock on `dut.clk`, unless `period_ns` is None because the bench has its own.
    """

    def __init__(self, dut: Any, core: Core | None = None, *, period_ns: int | None = 10) -> None:
        self._dut, self._lanes = dut, len(dut.o_clipped)
        for name, member in core.signature.members.items() if core else ():
            if member.flow.name == "In":
                getattr(dut, name).value = 0
        if period_ns:
            Clock(dut.clk, period_ns, "ns").start(start_high=False)

    async def run(self, inputs: Inputs, probes: Any = None) -> Outputs:
        """Drive one block. `probes` is one more signal to record."""
        dut, edge, rows = self._dut, RisingEdge(self._dut.clk), []
        i_bits, i_valid, rst = dut.i_bits, dut.i_valid, dut.rst
        watched = [dut.o_valid, dut.o_code, dut.o_clipped, *([] if probes is None else [probes])]
        words = to_integers(inputs.bus(len(i_bits) // self._lanes))
        for word, valid, reset in zip(words, inputs.valid.tolist(), inputs.reset.tolist(), strict=True):
            i_bits.value, i_valid.value, rst.value = word, int(valid), int(reset)
            await edge
            rows.append([str(signal.value) for signal in watched])
        return Outputs.from_bits(rows, self._lanes)
