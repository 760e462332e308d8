"""The board design against cocotbext-uart, with frames and their CRC worked out here and not by the host client."""

import random
import struct
from itertools import pairwise

import cocotb
from board_support import ICEBREAKER_PINS, small_plan
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, Timer
from cocotbext.uart import UartSink, UartSource

from stochadc.model import golden
from stochadc.model.words import from_integers

PLAN = small_plan(pins=ICEBREAKER_PINS, code_bits=7)
HERTZ, BAUD = 50_000_000, 1_000_000
IDENTIFY, CAPTURE, PINS = 1, 2, 2


def crc(data):
    register = 0xFFFF
    for bit in (byte >> place & 1 for byte in data for place in reversed(range(8))):
        register = register << 1 & 0xFFFF ^ (0x1021 if bit != register >> 15 else 0)
    return register.to_bytes(2, "big")


class Host:
    def __init__(self, dut, baud):
        self.source, self.sink = UartSource(dut.i_rx, baud=baud), UartSink(dut.o_tx, baud=baud)

    async def ask(self, command, tag, last=0, skipped=0, source=0):
        payload = struct.pack("<BBHHHHB", command, tag, last, 0, 0, skipped, source)
        await self.source.write(b"~" + (payload + crc(payload)).replace(b"}", b"}]").replace(b"~", b"}^") + b"~")
        heard = b""
        while heard.count(b"~") < 2:
            heard += await self.sink.read(1)
        assert heard[:1] == b"~"
        body = heard[1:-1].replace(b"}^", b"~").replace(b"}]", b"}")
        assert body[-2:] == crc(body[:-2])
        assert tuple(body[:2]) == (tag, 0)
        return body[2:-2]


async def power_on(dut, baud=BAUD):
    Clock(dut.clk, 1e9 / HERTZ, unit="ns", impl="gpi").start()
    dut.rst.value, dut.i_rx.value, dut.i_pins.value = 1, 1, 0
    await ClockCycles(dut.clk, 4)
    dut.rst.value = 0
    await ClockCycles(dut.clk, 4)
    return Host(dut, baud)


@cocotb.test(timeout_time=2, timeout_unit="ms")
@cocotb.parametrize(speed=[0.97, 1.0, 1.03])
async def identifies_itself_to_a_host_whose_clock_is_off(dut, speed):
    host = await power_on(dut, BAUD * speed)
    version, fingerprint, seed, _, hertz = struct.unpack_from("<BQIII", await host.ask(IDENTIFY, tag=0x7E))
    assert (version, f"{fingerprint:016x}", seed, hertz) == (2, PLAN.fingerprint[:16], 5, HERTZ)


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def a_glitch_or_a_break_is_no_byte(dut):
    host = await power_on(dut)
    for nanoseconds in (300, 25_000):
        dut.i_rx.value = 0
        await Timer(nanoseconds, "ns")
        dut.i_rx.value = 1
        await Timer(12, "us")
    # Had either been taken for a byte, this flag would end a damaged frame, and the board would say so.
    await host.source.write(b"~")
    await Timer(60, "us")
    assert host.sink.empty()
    assert await host.ask(IDENTIFY, tag=0x7D)


@cocotb.test(timeout_time=3, timeout_unit="ms")
@cocotb.parametrize(every=[1, 3])
async def pins_are_recorded_at_one_sample_a_clock(dut, every):
    host, rng, driven = await power_on(dut), random.Random(0), []

    async def drive():
        await dut.o_busy.rising_edge
        for _ in range(200):
            driven.append(rng.getrandbits(16))
            dut.i_pins.value = driven[-1]
            await FallingEdge(dut.clk)

    cocotb.start_soon(drive())
    reply = await host.ask(CAPTURE, tag=1, last=23, skipped=every - 1, source=PINS)
    trace = golden.trace(PLAN, from_integers(driven, 16))
    expected = (trace.code | trace.clipped << 7 | trace.index << 8).tolist()
    seen = list(struct.unpack("<24H", reply))
    assert sum(a != b for a, b in pairwise(seen)) > 12
    assert any(expected[start::every][:24] == seen for start in range(20))
