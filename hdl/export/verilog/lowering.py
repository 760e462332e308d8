"""From an elaborated Amaranth design to boxes in which every net has one expression for its value.

Conditions become `?:`, which passes an unknown on in simulation, where Verilog's `if` would hide it.
"""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

from amaranth.hdl import (
    ClockDomain,
    ClockSignal,
    DriverConflict,
    Fragment,
    Instance,
    MemoryInstance,
    Module,
    ResetSignal,
    Shape,
    Signal,
    Value,
)
from amaranth.hdl._ast import Assign, Concat, Operator, Part, Slice, Statement, Switch
from amaranth.lib import wiring

from .circuit import ONE, ZERO, Bits, Box, Cell, Clocking, Memory, Net, Write, constant
from .expressions import Expressions

Values = ChainMap[Net, Bits]


def ports_of(component: wiring.Component) -> Iterator[tuple[str, wiring.Member, Value]]:
    for path, member, view in component.signature.flatten(component):
        yield "__".join(map(str, path)), member, Value.cast(view)


def lower(fragment: Fragment, component: wiring.Component, name: str) -> tuple[Box, dict[str, Net]]:
    """The top box, and the nets of its ports by name. `clk` and `rst` come first, unless the design makes them."""
    signals, sync = _Signals(), ClockDomain("sync")
    top = _Scope(fragment, name, None, {"sync": sync}, signals)
    ports = {}
    if "sync" not in fragment.domains:
        ports = {"clk": signals.drive(sync.clk, None), "rst": signals.drive(sync.rst, None)}
    members = [(name, member, cast(Signal, value)) for name, member, value in ports_of(component) if len(value)]
    inputs = {name: signals.drive(value, None) for name, member, value in members if member.flow == wiring.In}
    for scope in top.walk():
        scope.connect()
    for name, _, value in members:
        bits = top.expressions.bits(value)
        net = inputs.get(name) or bits[0][0]
        if not (isinstance(net, Net) and net.bits == bits and (name in inputs or net.box)) or net in ports.values():
            top.box.nets.append(net := Net(len(bits), name, top.box, value=bits))
        ports[name] = net
    return top.box, ports


class _Signals:
    """Which net drives each bit of each signal. A signal has a net for each box and domain that drives part of it."""

    def __init__(self) -> None:
        self._nets: dict[tuple[int, Box | None, str], Net] = {}
        self._drivers: dict[int, tuple[Signal, dict[Net, set[int]]]] = {}

    def drive(self, signal: Signal, box: Box | None, domain: str = "comb", places: range | None = None) -> Net:
        key = id(signal), box, domain
        if key not in self._nets:
            self._nets[key] = Net(len(signal), signal.name, box, signal.duid, attributes=signal.attrs)
            if box:
                box.nets.append(self._nets[key])
        net, drivers = self._nets[key], self._drivers.setdefault(id(signal), (signal, {}))[1]
        drivers.setdefault(net, set()).update(range(len(signal)) if places is None else places)
        if any(other is not net and driven & drivers[net] for other, driven in drivers.items()):
            raise DriverConflict(f"a bit of {signal!r} has two drivers")
        return net

    def bits(self, signal: Signal) -> Bits:
        drivers = self._drivers.get(id(signal), (signal, {}))[1]
        if len(drivers) == 1:
            return next(iter(drivers)).bits
        bits = constant(signal.init, len(signal))
        for net, places in drivers.items():
            for place in places:
                bits[place] = net, place
        return bits


class _Scope:
    """One fragment. Building it finds what it drives; `connect`, once all drivers are known, finds their values."""

    def __init__(
        self, fragment: Fragment, name: str, parent: Box | None, domains: Mapping[str, ClockDomain], signals: _Signals
    ) -> None:
        source = next((item for item in reversed(fragment.origins or ()) if not isinstance(item, Module)), None)
        members = ports_of(source) if isinstance(source, wiring.Component) else ()
        names = {value.duid: port for port, _, value in members if isinstance(value, Signal)}
        # Amaranth's synchronizers and queues have attributes in place of a signature.
        for port, value in vars(source).items() if source and not members else ():
            if isinstance(value, Signal) and value.name.startswith("$"):
                names[value.duid] = port
        for machine in fragment.generated.values():
            names |= {signal.duid: f"in_{state}".lower() for state, signal in machine._data["ongoing"].items()}
        self.box = Box(name, parent, source, names, fragment.attrs)
        self._domains, self._signals = {**domains, **fragment.domains}, signals
        self.expressions = Expressions(self.box, lambda value: signals.bits(self._signal(value)))
        self._statements = {domain: list(statements) for domain, statements in fragment.statements.items()}
        self._children: list[_Scope] = []
        self._primitives: list[tuple[str, Fragment, dict[Any, Net]]] = []
        self._driven: dict[Net, tuple[Signal, str]] = {}
        for child, label, _ in fragment.subfragments:
            if isinstance(child, Instance):
                outputs = {pin: self._output(value) for pin, (value, kind) in child.ports.items() if kind == "o"}
                self._primitives.append((label or child.type, child, outputs))
            elif isinstance(child, MemoryInstance):
                outputs = {port: self._output(port._data) for port in child._read_ports}
                self._primitives.append((label or "memory", child, outputs))
            elif type(child) is Fragment:
                self._children.append(_Scope(child, label or "part", self.box, self._domains, signals))
                self.box.children.append(self._children[-1].box)
            elif type(child).__name__ != "RequirePosedge":
                raise NotImplementedError(f"{type(child).__name__} cannot be written as Verilog")
        for domain, statements in self._statements.items():
            for assignment in _assignments(statements):
                for signal, places in self._targets(assignment.lhs):
                    self._driven[signals.drive(signal, self.box, domain, places)] = signal, domain

    def walk(self) -> Iterator["_Scope"]:
        yield self
        for child in self._children:
            yield from child.walk()

    def connect(self) -> None:
        # In the order in which the design made its signals, which is that of the data's flow.
        self.box.nets.sort(key=lambda net: net.signal)
        values = Values()
        for net, (signal, domain) in self._driven.items():
            values[net] = constant(signal.init, net.width) if domain == "comb" else net.bits
            if domain != "comb":
                net.clocking, net.initial = self._clocking(domain, reset=not signal.reset_less), signal.init
        for domain, statements in self._statements.items():
            self._run(statements, domain, values)
        for net, value in values.items():
            net.value = value
        for name, primitive, outputs in self._primitives:
            (self._add_cell if isinstance(primitive, Instance) else self._add_memory)(name, primitive, outputs)

    def _signal(self, value: Value) -> Signal:
        if isinstance(value, ClockSignal):
            return self._domains[value.domain].clk
        if isinstance(value, ResetSignal):
            reset = self._domains[value.domain].rst
            return Signal() if reset is None else reset
        if not isinstance(value, Signal):
            raise NotImplementedError(f"{value!r} cannot be written as Verilog")
        return value

    def _output(self, value: Value) -> Net:
        if not isinstance(value, Signal):
            whole = Signal(len(value), name="result")
            self._statements.setdefault("comb", []).append(value.eq(whole))
            value = whole
        return self._signals.drive(value, self.box, "primitive")

    def _targets(self, value: Value) -> list[tuple[Signal, range]]:
        """The parts of signals that an assignment to `value` sets, lowest first."""
        if isinstance(value, Concat):
            return [target for part in value.parts for target in self._targets(part)]
        if isinstance(value, Operator):  # a change of signedness
            return self._targets(value.operands[0])
        if not isinstance(value, Slice):
            return [(self._signal(value), range(len(value)))] if len(value) else []
        targets, low = [], 0
        for signal, places in self._targets(value.value):
            if part := places[max(0, value.start - low) : max(0, value.stop - low)]:
                targets.append((signal, part))
            low += len(places)
        return targets

    def _run(self, statements: Iterable[Statement], domain: str, values: Values) -> None:
        for statement in map(_with_fixed_target, statements):
            if isinstance(statement, Switch):
                self._branch(statement, domain, values)
                continue
            bits = self.expressions.resized(statement.rhs, len(statement.lhs))
            for signal, places in self._targets(statement.lhs):
                net, part, bits = self._signals.drive(signal, self.box, domain, places), *_split(bits, len(places))
                values[net] = values[net][: places.start] + part + values[net][places.stop :]

    def _branch(self, switch: Switch, domain: str, values: Values) -> None:
        test, cases = self.expressions.bits(switch.test), []
        for patterns, statements, _ in switch.cases:
            cases.append((self.expressions.matches(test, patterns), values.new_child()))
            self._run(statements, domain, cases[-1][1])
        for net in dict.fromkeys(net for _, changed in cases for net in changed.maps[0]):
            value = values[net]
            for condition, changed in reversed(cases):
                value = self.expressions.choice(condition, changed[net], value)
            values[net] = value

    def _clocking(self, name: str, *, reset: bool = False, enable: Bits | None = None) -> Clocking:
        domain, bits = self._domains[name], self.expressions.bits
        clocking = Clocking(bits(domain.clk), domain.clk_edge, enable=[] if enable == [ONE] else enable or [])
        if reset and domain.rst is not None and bits(domain.rst) != [ZERO]:
            return replace(clocking, reset=bits(domain.rst), asynchronous=domain.async_reset)
        return clocking

    def _add_cell(self, name: str, instance: Instance, outputs: dict[Any, Net]) -> None:
        pins = {
            pin: outputs[pin].bits if pin in outputs else self.expressions.bits(value)
            for pin, (value, _) in instance.ports.items()
        }
        self.box.cells.append(Cell(name, instance.type, instance.parameters, instance.attrs, pins))

    def _add_memory(self, name: str, instance: MemoryInstance, outputs: dict[Any, Net]) -> None:
        logic, width = self.expressions, Shape.cast(instance._data.shape).width
        memory = Memory(name, width, [word % (1 << width) for word in instance._data.init._raw], instance._attrs)
        self.box.memories.append(memory)
        writes = []
        for port in instance._write_ports:
            address, data, size = logic.bits(port._addr), logic.bits(port._data), port._granularity
            writes.append(
                [
                    Write(self._clocking(port._domain, enable=[bit]), address or [ZERO], low, data[low : low + size])
                    for low, bit in zip(range(0, width, size), logic.bits(port._en), strict=True)
                ]
            )
            memory.writes += writes[-1]
        for port, net in outputs.items():
            address = logic.bits(port._addr) or [ZERO]
            net.value = logic.gate("[]", width, address, memory=memory)
            for write in (write for number in port._transparent_for for write in writes[number]):
                hit = logic.gate("&", 1, write.clocking.enable or [ONE], logic.equal(write.address, address))
                below, (old, above) = net.value[: write.low], _split(net.value[write.low :], len(write.data))
                net.value = below + logic.choice(hit, write.data, old) + above
            if port._domain != "comb":
                net.clocking = self._clocking(port._domain, enable=logic.bits(port._en))


def _split(bits: Bits, width: int) -> tuple[Bits, Bits]:
    return bits[:width], bits[width:]


def _assignments(statements: Iterable[Statement]) -> Iterator[Assign]:
    for statement in map(_with_fixed_target, statements):
        if isinstance(statement, Switch):
            for _, inner, _ in statement.cases:
                yield from _assignments(inner)
        elif isinstance(statement, Assign):
            yield statement
        else:
            raise NotImplementedError(f"{type(statement).__name__} cannot be written as Verilog")


def _with_fixed_target(statement: Statement) -> Statement:
    """An assignment to a part at a variable offset, as one case for each offset."""
    if not (isinstance(statement, Assign) and isinstance(part := statement.lhs, Part)):
        return statement
    starts = range(0, len(part.value), part.stride)[: 1 << len(part.offset)]
    cases = [(k, [part.value[low : low + part.width].eq(statement.rhs)], None) for k, low in enumerate(starts)]
    return Switch(part.offset, cases)
