"""Arrival and required times from the library's tables, quick enough to steer `repair`. OpenSTA has the last word."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from stochadc.hdl.logic.liberty.cells import INPUT_DELAY, Cell

from .netlist import Instance, Netlist

Pair = tuple[float, float]  # for a falling edge and for a rising one
Wave = tuple[Pair, Pair]  # a net's arrival times and its transition times
Sink = tuple[Instance, int]  # which input of which instance
_NEVER, _ANY_TIME = (-math.inf, -math.inf), (math.inf, math.inf)
# Transition times are rounded to this share of a typical one, so that the many like cells share their look-ups.
_SLEW_STEP = 1 / 128


class Timer:
    def __init__(self, netlist: Netlist, period: float) -> None:
        self.netlist, self.period, self.library = netlist, period, netlist.library
        self._step = self.library.typical_slew * _SLEW_STEP
        self._delays = cache(self._look_up)
        slews = (self.library.typical_slew,) * 2
        self._clock: Wave = (0.0, 0.0), slews
        self.waves: dict[int, Wave] = defaultdict(lambda: (_NEVER, slews))
        self.waves |= {net: ((INPUT_DELAY,) * 2, slews) for nets in netlist.inputs.values() for net in nets}
        self.ports = {net for nets in netlist.outputs.values() for net in nets}
        self.drivers = {net: instance for instance in netlist.instances for net in instance.outputs}
        self.sinks: dict[int, list[Sink]] = defaultdict(list)
        for instance in netlist.instances:
            for index, net in enumerate(instance.inputs):
                self.sinks[net].append((instance, index))
        self.required: dict[Sink, Pair] = {}
        self.loads: dict[int, Pair] = {}
        self.weigh(self.drivers)

    def load_of(self, pins: Sequence[Pair], *, port: bool = False) -> Pair:
        """The capacitance of a net with these pins on it."""
        rest = self.library.wire(len(pins) + port) + port * self.library.typical_load
        return sum(pin[0] for pin in pins) + rest, sum(pin[1] for pin in pins) + rest

    def weigh(self, nets: Iterable[int]) -> None:
        """Take note that the loads on these nets have changed."""
        for net in nets:
            self.loads[net] = self.load_of([pin_load(*sink) for sink in self.sinks[net]], port=net in self.ports)

    def _look_up(
        self, cell: Cell, pin: str, output: str, slews: Pair, load: Pair
    ) -> list[tuple[int, int, float, float]]:
        """The input's edge, the output's edge, the delay and the output's transition time of each arc."""
        found = []
        for arc in cell.arcs:
            if arc.input == pin and arc.output == output:
                point = slews[arc.input_rises], load[arc.output_rises]
                slew = round(arc.slew(*point) / self._step) * self._step
                found.append((int(arc.input_rises), int(arc.output_rises), arc.delay(*point), slew))
        return found

    def wave(self, cell: Cell, inputs: Sequence[Wave], output: int, load: Pair) -> Wave:
        """What one output of a cell does."""
        arrivals, slews = [-math.inf, -math.inf], [0.0, 0.0]
        causes = [(cell.clock, self._clock)] if cell.clock else zip(cell.inputs, inputs, strict=True)
        for pin, (times, transitions) in causes:
            for cause, edge, delay, slew in self._delays(cell, pin, cell.outputs[output], transitions, load):
                arrivals[edge] = max(arrivals[edge], times[cause] + delay)
                slews[edge] = max(slews[edge], slew)
        return (arrivals[0], arrivals[1]), (slews[0], slews[1])

    def driven(self, net: int, load: Pair) -> Wave:
        """What a net would do with this load. The inputs are driven ideally."""
        if (driver := self.drivers.get(net)) is None:
            return self.waves[net]
        return self.wave(driver.cell, [self.waves[each] for each in driver.inputs], driver.outputs.index(net), load)

    def advance(self, nets: Iterable[int]) -> None:
        for net in nets:
            self.waves[net] = self.driven(net, self.loads[net])

    def update(self) -> float:
        """Time the whole netlist, and return its worst slack."""
        self.order = self.netlist.in_order()
        self.advance(net for instance in self.order for net in instance.outputs)
        registers = [instance for instance in self.order if instance.cell.clock]
        for register in registers:
            slews = self.waves[register.inputs[0]][1]
            falling, rising = (table(self._clock[1][1], slews[edge]) for edge, table in enumerate(register.cell.setups))
            for index in range(len(register.inputs)):
                self.required[register, index] = self.period - falling, self.period - rising
        for gate in reversed(self.order[len(registers) :]):
            due = [self.due(net) for net in gate.outputs]
            for index, (pin, net) in enumerate(zip(gate.cell.inputs, gate.inputs, strict=True)):
                times = [math.inf, math.inf]
                for output, driven, limit in zip(gate.cell.outputs, gate.outputs, due, strict=True):
                    for cause, edge, delay, _ in self._delays(
                        gate.cell, pin, output, self.waves[net][1], self.loads[driven]
                    ):
                        times[cause] = min(times[cause], limit[edge] - delay)
                self.required[gate, index] = times[0], times[1]
        return min(map(self.slack, [*self.ports, *(net for register in registers for net in register.inputs)]))

    def due(self, net: int) -> Pair:
        falling, rising = (self.period, self.period) if net in self.ports else _ANY_TIME
        for sink in self.sinks[net]:
            limit = self.required[sink]
            falling, rising = min(falling, limit[0]), min(rising, limit[1])
        return falling, rising

    def slack(self, net: int) -> float:
        return margin(self.due(net), self.waves[net][0])

    def late_sinks(self) -> list[Sink]:
        return [
            sink
            for net, sinks in self.sinks.items()
            for sink in sinks
            if margin(self.required[sink], self.waves[net][0]) < 0
        ]


def pin_load(instance: Instance, index: int) -> Pair:
    return instance.cell.edge_capacitance[instance.cell.inputs[index]]


def margin(due: Pair, arrival: Pair) -> float:
    return min(due[0] - arrival[0], due[1] - arrival[1])
