"""Driving a core from cocotb."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cocotb.clock import Clock
from cocotb.triggers import RisingEdge

from stochadc.model.words import to_integers

from .clocks import Inputs, Outputs

if TYPE_CHECKING:
    from stochadc.hdl.core import Core


class Driver:
    """Applies blocks of inputs to `dut`, a clock at a time, and records the outputs.

    Given the `core`, it starts that core's other inputs at zero, such as a calibration port; the bench may drive them
    afterwards. It starts a clock on `dut.clk`, unless `period_ns` is None because the bench has its own. `others`
    names outputs to record beside the data ports.
    """

    def __init__(
        self, dut: Any, core: Core | None = None, *, period_ns: int | None = 10, others: Sequence[str] = ()
    ) -> None:
        self._dut, self._lanes, self._others = dut, len(dut.o_clipped), others
        self._driven: dict[str, int] = {}
        for name, member in core.signature.members.items() if core else ():
            if member.flow.name == "In":
                getattr(dut, name).value = 0
        if period_ns:
            Clock(dut.clk, period_ns, "ns").start(start_high=False)

    async def run(self, inputs: Inputs, probes: Any = None) -> Outputs:
        """Drive one block. `probes` is one more signal to record."""
        dut, edge, rows = self._dut, RisingEdge(self._dut.clk), []
        i_bits, i_valid, rst = dut.i_bits, dut.i_valid, dut.rst
        watched = [getattr(dut, name) for name in ("o_valid", "o_code", "o_clipped", *self._others)]
        watched += [] if probes is None else [probes]
        words = to_integers(inputs.bus(len(i_bits) // self._lanes))
        ports = {name: inputs.port(name).tolist() for name in (*self._driven, *inputs.ports)}
        for clock, (valid, reset) in enumerate(zip(inputs.valid.tolist(), inputs.reset.tolist(), strict=True)):
            i_bits.value, i_valid.value, rst.value = words[clock], int(valid), int(reset)
            for name, values in ports.items():
                if self._driven.get(name) != values[clock]:
                    getattr(dut, name).value = self._driven[name] = values[clock]
            await edge
            rows.append([str(signal.value) for signal in watched])
        return Outputs.from_bits(rows, self._lanes, self._others)
