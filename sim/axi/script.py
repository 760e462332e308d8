"""What a host does to exercise every port and register of the AXI wrapper."""

from collections.abc import Sequence

import numpy as np

from stochadc.hdl.axi.lite_port import AXI_LITE, SLVERR
from stochadc.hdl.axi.registers import ADDRESS_BITS, DATA_BITS, MAX_FIFO_DEPTH, Access, constants_of
from stochadc.model.words import Words
from stochadc.sim.clocks import DATA_PORTS, Inputs, idle
from stochadc.sim.patterns import Patterns
from stochadc.sim.stimulus import stimulus

from .calibration import exercise_calibration
from .host import WHOLE_WORD, Host
from .stream import SETTLING_CLOCKS, Stream

_KNOWN_PORTS = {*DATA_PORTS, "aclk", "aresetn", "irq", "o_enable", *(f"s_axi_{name}" for name in AXI_LITE.members)}
_KNOWN_PORTS |= {f"m_axis_t{name}" for name in ("data", "user", "last", "valid", "ready")}
_SAMPLES = 600  # enough for a stuck bit of i_bits to change a code
_OUTPUT_REGISTERS = 4  # at most
_ALTERNATING = 0x5555_5555


def exercise(host: Host, ports: Sequence[str], *, whole: bool) -> list[str]:
    """Raises `BusFault`, or returns what it has no test for. Unless `whole`, only the state after reset is checked."""
    script = _Script(host)
    host.reset_bus(power_up=True)
    script.after_reset()
    if not whole:
        return []
    for step in (script.settings, script.overflow, script.conversion, script.framing, script.polling, script.resets):
        host.doing = step.__doc__ or ""
        step()
    exercise_calibration(host, script.stream, script.patterns)
    unknown = {"ports": set(ports) - _KNOWN_PORTS, "register fields": set(host.fields) - host.used}
    return [f"the wrapper's {kind} {', '.join(sorted(names))}" for kind, names in unknown.items() if names]


class _Script:
    """A step's docstring says, in the report of a failure, what the host was doing."""

    def __init__(self, host: Host) -> None:
        self._host, self._plan = host, host.core.plan
        self.stream, self.patterns = Stream(host), Patterns(host.core.plan, host.rng)

    def _beats(self, count: int) -> Words:
        """At all positions, and clipped now and then."""
        words = self.patterns.any_window(count * self._plan.lanes)
        words[::5] = self.patterns.constant(np.arange(len(words[::5])) % 2)
        return words

    def _interrupt(self, level: int) -> None:
        self._host.wait(SETTLING_CLOCKS)
        self._host.expect("irq", self._host.output("irq"), level)

    def after_reset(self) -> None:
        host = self._host
        self.stream.clips = 0
        self._interrupt(0)
        host.check(**{name: value for name, value in constants_of(self._plan).items() if name in host.fields})
        for register in host.registers.values():
            if register.access in (Access.SETTING, Access.STROBE) or register.name in (
                "status",
                "drops",
                "clips",
                "level",
            ):
                host.expect(f"the register {register.name}", host.access(register.offset), 0)
        self.stream.passes(self._beats(8))

    def settings(self) -> None:
        """writing and reading back the settings"""
        host = self._host
        settings = [register for register in host.registers.values() if register.access == Access.SETTING]
        for pattern in (_ALTERNATING, _ALTERNATING << 1, 0):
            for register in settings:
                host.access(register.offset, pattern)
                host.access(register.offset, 0, strobes=WHOLE_WORD ^ 1 << register.offset // 4 % 4, response=SLVERR)
            for register in settings:
                mask = sum(field.mask for field in register.fields)
                host.expect(f"the register {register.name}", host.access(register.offset), pattern & mask)
        for byte in range(DATA_BITS // 8):
            host.access(settings[0].offset, 1, strobes=WHOLE_WORD ^ 1 << byte, response=SLVERR)
        writable = {r.offset: r.access in (Access.SETTING, Access.STROBE) for r in host.registers.values()}
        for address in range(0, 1 << ADDRESS_BITS, 4):
            if address not in writable:
                host.access(address, response=SLVERR)
            if not writable.get(address):
                host.access(address, _ALTERNATING, response=SLVERR)

    def overflow(self) -> None:
        """letting the FIFO overflow"""
        host, stream, sent = self._host, self.stream, list[tuple[int, int]]()
        host.write(on_dropped=1)
        self._interrupt(0)
        host.receiving = False
        # The registers behind a small FIFO must be full before it is, or a beat could be kept after one was dropped.
        for _ in range(_OUTPUT_REGISTERS):
            sent += stream.send(self._beats(1), paced=False)
        while not (drops := host.read("drops")) and len(sent) < 2 * MAX_FIFO_DEPTH:
            sent += stream.send(self._beats(min(4096, 32 + len(sent))), paced=False)
        host.check(dropped=1)
        self._interrupt(1)
        host.receiving = True
        host.wait(2 * len(sent) + SETTLING_CLOCKS)
        host.expect("the field drops", drops, len(sent) - len(host.received))
        stream.holds(len(host.received))
        stream.receive(sent[: len(host.received)])
        stream.passes(self._beats(8), gap=True)
        host.write(clear_flags=1)
        host.check(dropped=0, clipped=0, drops=drops)
        self._interrupt(0)

    def conversion(self) -> None:
        """streaming samples"""
        host, stream = self._host, self.stream
        host.write(on_clipped=1)
        before = stream.clips
        for block in stimulus(host.core, _SAMPLES, host.seed, complete=True):
            if block.valid.any():
                stream.passes(block.words[block.valid].reshape(-1, block.words.shape[2]))
        host.check(clips=stream.clips, clipped=stream.clips > before, dropped=0)
        self._interrupt(stream.clips > before)
        host.write(on_clipped=0)
        self._interrupt(0)

    def framing(self) -> None:
        """pausing the stream, and cutting it into packets"""
        host, stream = self._host, self.stream
        host.write(pause=1)
        stream.send(self._beats(8))
        stream.receive([])
        host.write(packet=5)
        host.write(pause=0)
        stream.passes(self._beats(17), gap=True, packet=5)
        host.write(packet=0)
        host.check(dropped=0)

    def polling(self) -> None:
        """reading samples from the data register"""
        host, stream, slot = self._host, self.stream, self._host.slot_bits
        host.write(polled=1)
        host.write(threshold=3)
        for gap in (0, 1):
            beats = stream.send(self._beats(3))
            host.check(level=3)
            self._interrupt(1)
            for number, (data, user) in enumerate(beats):
                for lane in range(self._plan.lanes):
                    code, clipped = (data >> lane * slot) % (1 << slot), user >> 1 + lane & 1
                    host.check(valid=1, code=code, code_clipped=clipped, gap=gap and not number and not lane)
                self._interrupt(0)
            host.check(valid=0, level=0)
            host.write(pause=1)
            stream.send(self._beats(1))
            host.write(pause=0)
        host.write(polled=0)
        stream.passes(self._beats(4), gap=True)

    def resets(self) -> None:
        """resetting the core, and then the bus"""
        host, stream = self._host, self.stream
        host.run(Inputs.join([Inputs.of(self._beats(1), self._plan.lanes), idle(self._plan, 1, reset=True)]))
        host.coverage.resets += 1
        stream.passes(self._beats(4))
        host.check(threshold=3)
        host.receiving = False
        stream.send(self._beats(2 * stream.burst + 16), paced=False)
        for register in host.registers.values():
            if register.access == Access.SETTING:
                host.access(register.offset, (1 << DATA_BITS) - 1)
        host.reset_bus()
        host.receiving = True
        self.after_reset()
