"""The cocotb bench of the mask port: every output against the models on every clock."""

from collections import deque
from typing import Any

import cocotb
import numpy as np
from benches.core_benches import bench_spec
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge

from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.compiler.pruned_plan import with_mask
from stochadc.model.mask_port import MaskPort
from stochadc.model.words import pack


def _text(bits: Any) -> str:
    return "".join(map(str, np.asarray(bits, int).ravel()[::-1]))


@cocotb.test()
async def masks_change_among_flowing_samples_and_disabled_comparators_may_be_unknown(dut: Any) -> None:
    core, rng = Core(bench_spec()), np.random.default_rng(0)
    plan, port, stages = core.plan, MaskPort(core.plan), core.plan.spec.backend.input_stages
    # What `o_enable` shows, from this clock on.
    states = deque([(port.enable, port.mask, False)] * core.mask_latency)
    strobes = [
        {
            "index": int(rng.integers(1 << len(core.i_mask_index))),
            "word": int(rng.integers(1 << len(core.i_mask_word))) if rng.random() < 0.5 else None,
            "revert": bool(rng.random() < 0.05),
        }
        for _ in range(150)
    ]
    for strobe in strobes:
        port.clock(**strobe)
        states.append((port.enable, port.mask, port.loaded))

    Clock(dut.clk, 10, "ns", impl="gpi").start(start_high=False)
    dut.rst.value, dut.i_valid.value = 1, 0
    await RisingEdge(dut.clk)
    dut.rst.value, dut.i_valid.value, due = 0, 1, {}
    for now, strobe in enumerate(strobes[: len(strobes) - stages]):
        enable, mask, _ = states[now + stages]
        bits = rng.random((plan.lanes, plan.comparators)) < rng.random()
        due[now + core.latency] = golden.convert(with_mask(plan, mask), pack(bits))
        dut.i_bits.value = "".join(np.where(enable, bits.astype(int).astype(str), "X").ravel()[::-1])
        dut.i_mask_write.value, dut.i_mask_word.value = strobe["word"] is not None, strobe["word"] or 0
        dut.i_mask_index.value, dut.i_mask_revert.value = strobe["index"], strobe["revert"]
        await RisingEdge(dut.clk)
        assert (str(dut.o_enable.value), dut.o_mask_loaded.value) == (_text(states[now][0]), states[now][2]), now
        if now in due:
            codes, clipped = due[now]
            assert str(dut.o_code.value) == _text(codes[:, None] >> np.arange(plan.code_bits) & 1), now
            assert str(dut.o_clipped.value) == _text(clipped), now
