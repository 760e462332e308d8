"""The cocotb bench of the AXI wrapper, on cocotbext-axi. It expects a FIFO of `FIFO_DEPTH`."""

import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Any

import cocotb
import numpy as np
from benches.core_benches import bench_spec
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, gather
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp, AxiStreamBus, AxiStreamSink

from stochadc.hdl.axi.registers import REGISTERS, Access, constants_of, registers_of
from stochadc.hdl.core import Core
from stochadc.model import golden
from stochadc.model.arrays import Floats
from stochadc.model.chip import Chip
from stochadc.model.compiler import with_table
from stochadc.model.compiler.pruned_plan import with_mask
from stochadc.model.mask_port import enable_bits, mask_words
from stochadc.model.run_rules import RunRules, RunStatus, ramp_codes
from stochadc.model.self_calibration import self_calibrate
from stochadc.model.table_port import table_entries
from stochadc.model.words import Words, join_lanes, to_integers

FIFO_DEPTH = 8
# Periods of `clk` and `aclk`, in ps.
CLOCKS = [(10_000, 10_000), (7_014, 11_302), (41_006, 3_334), (3_002, 37_010)]
_OFFSETS = {register.name: register.offset for register in REGISTERS}
_FIELDS = {field.name: (register.name, field) for register in REGISTERS for field in register.fields}

Results = tuple[tuple[int, int], ...]  # each lane's code and clipped flag


@dataclass(frozen=True)
class Beat:
    results: Results
    gap: bool
    last: bool


@cache
def _core() -> Core:
    return Core(bench_spec())


def _stalls(share: float, seed: int) -> Iterator[bool]:
    rng = random.Random(seed)
    while True:
        yield from [rng.random() < share] * rng.choice([1, 1, 1, 7])


class _System:
    """A converter on one clock; a processor and a stream sink on the other."""

    def __init__(self, dut: Any, clocks: tuple[int, int]) -> None:
        self.dut, self.core, self.plan = dut, _core(), _core().plan
        self.rng, self.chip, self.beats = np.random.default_rng(2), Chip.draw(self.plan, 1), list[Beat]()
        dut.rst.value, dut.aresetn.value, dut.i_valid.value, dut.i_bits.value = 1, 0, 0, 0
        self.clock = Clock(dut.clk, clocks[0], "ps", impl="gpi")
        self.clock.start(start_high=False)
        Clock(dut.aclk, clocks[1], "ps", impl="gpi").start(start_high=False)

    async def power_up(self) -> None:
        dut = self.dut
        await gather(ClockCycles(dut.clk, 2), ClockCycles(dut.aclk, 2))
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        self.host = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.aclk, dut.aresetn, False)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.aclk, dut.aresetn, False, byte_lanes=1)
        cocotb.start_soon(self._record())
        await RisingEdge(dut.clk)
        dut.rst.value = 0
        await self.reset_bus()

    async def reset_bus(self) -> None:
        """For a single clock, and then wait until the wrapper answers."""
        await RisingEdge(self.dut.aclk)
        self.dut.aresetn.value = 0
        await RisingEdge(self.dut.aclk)
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)
        self.beats.clear()
        await self.read("id")

    async def _record(self) -> None:
        """The sink shows only whole packets, and checks no rules."""
        dut, held, slot = self.dut, None, len(self.dut.m_axis_tdata) // self.plan.lanes
        while True:
            await RisingEdge(dut.aclk)
            valid, ready = int(dut.m_axis_tvalid.value), dut.m_axis_tready.value == 1
            data, user, last = shown = [
                int(port.value) for port in (dut.m_axis_tdata, dut.m_axis_tuser, dut.m_axis_tlast)
            ]
            assert held is None or (valid and shown == held), "a beat changed before it was taken"
            held = shown if valid and not ready and dut.aresetn.value else None
            if valid and ready:
                lanes = range(self.plan.lanes)
                results = tuple((data >> lane * slot & (1 << slot) - 1, user >> 1 + lane & 1) for lane in lanes)
                self.beats.append(Beat(results, bool(user & 1), bool(last)))

    def stall_host(self) -> None:
        write, read = self.host.write_if, self.host.read_if
        channels = (write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel)
        for seed, channel in enumerate(channels):
            channel.set_pause_generator(_stalls(0.4, seed))

    async def read(self, name: str) -> int:
        register, field = _FIELDS[name]
        response = await self.host.read(_OFFSETS[register], 4)
        assert response.resp == AxiResp.OKAY, name
        return (int.from_bytes(response.data, "little") & field.mask) >> field.low

    async def write(self, name: str, value: int = 1) -> None:
        register, field = _FIELDS[name]
        response = await self.host.write(_OFFSETS[register], (value << field.low & field.mask).to_bytes(4, "little"))
        assert response.resp == AxiResp.OKAY, name

    def words(self, beats: int) -> Words:
        ladder = self.plan.ladder
        return self.chip.sample(ladder.low + ladder.span * self.rng.uniform(-0.2, 1.2, beats * self.plan.lanes))

    async def feed(self, words: Words, *, gaps: float = 0.0) -> list[Results]:
        """Convert these samples, and return what `plan` makes of them."""
        dut, plan = self.dut, self.plan
        for word in to_integers(join_lanes(words, plan.comparators, plan.lanes)):
            await RisingEdge(dut.clk)
            while self.rng.random() < gaps:
                dut.i_valid.value = 0
                await RisingEdge(dut.clk)
            dut.i_valid.value, dut.i_bits.value = 1, word
        await RisingEdge(dut.clk)
        dut.i_valid.value = 0
        pairs = np.column_stack(golden.convert(plan, words)).reshape(-1, plan.lanes, 2).tolist()
        return [tuple((code, clipped) for code, clipped in beat) for beat in pairs]

    async def drain(self) -> list[Beat]:
        self.sink.clear_pause_generator()
        self.sink.pause = False
        await ClockCycles(self.dut.clk, self.core.latency + 6)
        await ClockCycles(self.dut.aclk, FIFO_DEPTH + 12)
        beats, self.beats = self.beats, []
        return beats

    async def samples(self, reads: int) -> list[tuple[int, ...]]:
        """The code and the clipped and gap flags from each of these reads of `data` that had a sample."""
        replies = await gather(*(self.host.read(_OFFSETS["data"], 4) for _ in range(reads)))
        words = [int.from_bytes(reply.data, "little") for reply in replies]
        assert all(word == 0 or word >> 31 for word in words)
        return [(word & 0xFFFFFF, word >> 29 & 1, word >> 30 & 1) for word in words if word]

    async def table(self) -> list[int]:
        entries = []
        for index in range(await self.read("entries")):
            await self.write("table_index", index)
            entries.append(await self.read("table_read"))
        return entries


async def _powered(dut: Any, clocks: tuple[int, int] = CLOCKS[1]) -> _System:
    system = _System(dut, clocks)
    await system.power_up()
    return system


def _explains(sent: list[Results], beats: list[Beat]) -> bool:
    """Whether `beats` are `sent` in order, with some left out before each gap flag and nowhere else."""
    reached = {0}
    for beat in beats:
        places = range(min(reached, default=len(sent)) + 1, len(sent)) if beat.gap else reached
        reached = {place + 1 for place in places if place < len(sent) and sent[place] == beat.results}
    return len(sent) in reached


@cocotb.test()
@cocotb.parametrize(clocks=CLOCKS)
async def every_beat_is_delivered_in_order_or_counted(dut: Any, clocks: tuple[int, int]) -> None:
    system, sent = await _powered(dut, clocks), []
    await system.write("packet", 5)
    for seed, share in enumerate((0.0, 0.5, 0.95)):
        system.sink.set_pause_generator(_stalls(share, seed))
        sent += await system.feed(system.words(60), gaps=0.2)
    system.sink.set_pause_generator(cycle([True]))
    sent += await system.feed(system.words(FIFO_DEPTH + system.core.latency + 20))
    beats = await system.drain()
    sent += await system.feed(system.words(1))
    beats += await system.drain()

    drops = await system.read("drops")
    assert drops and len(beats) + drops == len(sent) and _explains(sent, beats)
    assert [beat.last for beat in beats] == [number % 5 == 4 for number in range(len(beats))]
    assert system.sink.count() == len(beats) // 5 and len(system.sink.recv_nowait().tdata) == 5
    assert await system.read("clips") == sum(any(clipped for _, clipped in beat) for beat in sent) > 0
    assert await system.read("dropped") and await system.read("clipped")
    await system.write("clear_flags")
    assert [await system.read(name) for name in ("dropped", "clipped", "drops")] == [0, 0, drops]


@cocotb.test()
async def a_sink_that_keeps_up_loses_nothing_and_a_pause_is_marked(dut: Any) -> None:
    system = await _powered(dut, (10_000, 9_002))
    sent = await system.feed(system.words(200))
    assert await system.drain() == [Beat(results, False, False) for results in sent]
    await system.write("pause")
    await system.feed(system.words(5))
    assert not await system.drain()
    await system.write("pause", 0)
    await system.write("packet", 1)
    first, second = await system.feed(system.words(2))
    assert await system.drain() == [Beat(first, True, True), Beat(second, False, True)]
    assert await system.read("drops") == await system.read("dropped") == 0


@cocotb.test()
@cocotb.parametrize(clocks=CLOCKS[2:])
async def registers_follow_their_description(dut: Any, clocks: tuple[int, int]) -> None:
    system = await _powered(dut, clocks)
    system.stall_host()
    present = registers_of(system.plan)
    fields = {kind: [f for r in present if r.access == kind for f in r.fields] for kind in Access}
    lasts = [register.fields[-1] for register in present if register.access == Access.SETTING]
    values = {field.name: int(system.rng.integers(1, 1 << field.width)) for field in lasts}
    constants = {field.name: constants_of(system.plan)[field.name] for field in fields[Access.CONSTANT]}
    # Reads and writes that are all outstanding together.
    answers = await gather(*map(system.read, constants), *(system.write(*setting) for setting in values.items()))
    assert list(answers[: len(constants)]) == list(constants.values())

    writable = {register.offset for register in present if register.access in (Access.SETTING, Access.STROBE)}
    for offset in (*_OFFSETS.values(), 0x7C, 0x98):
        if offset not in writable:
            assert (await system.host.write(offset, b"\xff" * 4)).resp == AxiResp.SLVERR
        if offset not in {register.offset for register in present}:
            assert (await system.host.read(offset, 4)).resp == AxiResp.SLVERR
    assert (await system.host.write(_OFFSETS["packet"], b"\0\0")).resp == AxiResp.SLVERR
    assert {name: await system.read(name) for name in values} == values


@cocotb.test()
@cocotb.parametrize(clocks=CLOCKS[1:])
async def a_bus_reset_empties_the_wrapper_and_a_core_reset_does_not(dut: Any, clocks: tuple[int, int]) -> None:
    system = await _powered(dut, clocks)
    for backlog in (3, FIFO_DEPTH + 6):
        system.sink.pause = True
        await system.feed(system.words(backlog))
        await ClockCycles(dut.clk, system.core.latency)
        system.host.init_write(_OFFSETS["pause"], b"\1\0\0\0")
        await ClockCycles(dut.aclk, backlog)
        await system.reset_bus()
        assert [await system.read(name) for name in ("drops", "clips", "dropped", "pause")] == [0] * 4
        assert not await system.drain()

    system.sink.pause = True
    kept = await system.feed(system.words(4))
    await ClockCycles(dut.clk, system.core.latency)
    await system.feed(system.words(1))
    dut.rst.value = 1
    await RisingEdge(dut.clk)
    dut.rst.value = 0
    kept += await system.feed(system.words(3))
    assert await system.drain() == [Beat(results, False, False) for results in kept]


@cocotb.test()
async def a_stopped_converter_clock_does_not_hang_the_bus(dut: Any) -> None:
    system = await _powered(dut)
    system.clock.stop()
    assert (await system.host.read(_OFFSETS["drops"], 4)).resp == AxiResp.SLVERR
    system.clock.start()
    assert await system.read("id") == constants_of(system.plan)["id"]


@cocotb.test()
@cocotb.parametrize(clocks=CLOCKS[2:])
async def the_data_register_gives_each_sample_once_and_the_level_raises_the_interrupt(
    dut: Any, clocks: tuple[int, int]
) -> None:
    system = await _powered(dut, clocks)
    for name, value in (("polled", 1), ("threshold", 3)):
        await system.write(name, value)
    sent = await system.feed(system.words(2))
    assert not await system.drain() and (await system.read("level"), dut.irq.value) == (2, 0)
    sent += await system.feed(system.words(1))
    assert not await system.drain() and (await system.read("level"), dut.irq.value) == (3, 1)
    samples = await system.samples(len(sent) * system.plan.lanes + 1)
    assert (await system.read("level"), dut.irq.value) == (0, 0)
    # Reads race with the beats as they arrive.
    feeding = cocotb.start_soon(system.feed(system.words(6), gaps=0.9))
    while not feeding.done():
        samples += await system.samples(1)
    sent += feeding.result()
    await system.drain()
    samples += await system.samples(6 * system.plan.lanes)
    assert samples == [(*result, 0) for beat in sent for result in beat]

    await system.write("threshold", 0)
    await system.write("on_dropped")
    await system.feed(system.words(40), gaps=0.5)
    await system.drain()
    assert dut.irq.value == 1 and await system.read("level") == 40 - await system.read("drops") > FIFO_DEPTH
    await system.write("clear_flags")
    await system.samples((FIFO_DEPTH + 3) * system.plan.lanes)
    [beat] = await system.feed(system.words(1))
    await system.drain()
    assert await system.samples(9) == [(*result, lane == 0) for lane, result in enumerate(beat)] and dut.irq.value == 0


@cocotb.test()
async def pruning_by_a_loaded_mask(dut: Any) -> None:
    system = await _powered(dut)
    built_in = system.plan
    loaded = with_mask(built_in, system.rng.random(built_in.comparators) < 0.3)
    for index, word in [*enumerate(mask_words(loaded).tolist()), (1 << len(system.core.i_mask_index), 0)]:
        await system.write("mask_index", index)
        await system.write("mask_write", word)
        assert await system.read("mask_read") == word
    for system.plan in (loaded, built_in):
        assert await system.read("loaded") == (system.plan is loaded)
        assert str(dut.o_enable.value)[::-1] == "".join(map(str, enable_bits(system.plan).astype(int)))
        sent = await system.feed(system.words(40), gaps=0.7)
        assert [beat.results for beat in await system.drain()] == sent
        await system.write("revert")


@cocotb.test()
async def calibration_by_a_loaded_table(dut: Any) -> None:
    system = await _powered(dut)
    system.stall_host()
    assert await system.table() == table_entries(system.plan).tolist()
    ladder = system.plan.ladder
    system.plan = with_table(system.plan, system.rng.uniform(ladder.low - 1, ladder.high, system.plan.comparators + 1))
    entries = table_entries(system.plan).tolist()
    for load, accepted in ((entries[1:], 0), (entries, 1), ([*entries[1:], 2 << system.plan.code_bits], 0)):
        await system.write("table_start")
        await gather(*(system.write("table_write", entry) for entry in load))
        await system.write("table_commit")
        assert await system.read("switched") == accepted
    await system.reset_bus()
    assert await system.read("loaded") and await system.table() == entries
    await system.write("table_index", 1 << 20)
    assert await system.read("table_read") == entries[-1]
    sent = await system.feed(system.words(40), gaps=0.7)
    assert [beat.results for beat in await system.drain()] == sent


@cocotb.test()
async def calibration_on_the_chip(dut: Any) -> None:
    system = await _powered(dut)
    plan, ladder = system.plan, system.plan.ladder
    ends = ladder.low - 0.1 * ladder.span, ladder.high + 0.1 * ladder.span
    ramp, period = ramp_codes(plan, *ends), 3 << RunRules.of(plan).period_bits
    await system.write("run_start")
    await system.write("run_abort")
    assert await system.read("run") == RunStatus.ABORTED
    for name, value in (("pause", 1), ("ramp_low", ramp[0]), ("ramp_span", ramp[1]), ("run_start", 1)):
        await system.write(name, value)
    await ClockCycles(dut.clk, system.core.listen_latency)
    volts: Floats = np.tile(np.linspace(*ends, period), 9)
    words = system.chip.sample(volts.repeat(plan.lanes))
    await system.feed(words)
    assert await system.read("run") == RunStatus.RUNNING
    await ClockCycles(dut.clk, system.core.integration_clocks)
    assert await system.read("run") == RunStatus.DONE and await system.read("switched")
    run = self_calibrate(plan, golden.trace(plan, words).index[:: plan.lanes], ramp)
    assert run.status == RunStatus.DONE and await system.table() == table_entries(run.plan).tolist()
