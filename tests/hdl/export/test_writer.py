"""Our Verilog against Amaranth's own netlist of the same design, by Yosys's SAT solver, from power-up."""

import operator
import random
import subprocess

import pytest
from amaranth import Array, Cat, Const, Module, Mux, Print, Signal, signed
from amaranth.back import rtlil
from amaranth.hdl import DriverConflict
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from support import make_spec

from stochadc.hdl.core import Core
from stochadc.hdl.export.verilog import to_verilog
from stochadc.hdl.tools import run_tool

BINARY = "add sub mul and_ or_ xor eq ne lt le gt ge"
SHAPES = [1, 2, 3, 5, signed(1), signed(3), signed(4)]


class Design(wiring.Component):
    def __init__(self, build):
        self._build = build
        super().__init__({**{f"i{k}": In(shape) for k, shape in enumerate(SHAPES)}, "o": Out(400)})

    def elaborate(self, platform):
        m, ticks = Module(), Signal()
        m.d.sync += ticks.eq(~ticks)
        m.d.comb += self.o.eq(Cat(ticks, *self._build(m, [getattr(self, f"i{k}") for k in range(len(SHAPES))])))
        return m


def expression(rng, values, depth=3):
    if not depth:
        return rng.choice([*values, Const(rng.randint(-4, 9)), Const(0, 0)])
    a, b, c = (expression(rng, values, rng.randrange(depth)) for _ in range(3))
    low = rng.randint(0, len(a))
    forms = [lambda name=name: getattr(operator, name)(a, b) for name in BINARY.split()]
    forms += [lambda: ~a, lambda: -a, a.any, a.all, a.xor, a.bool, a.as_unsigned, lambda: Cat(a, 1).as_signed()]
    forms += [lambda: a << b[:2], lambda: a >> b[:3], lambda: a[low:], lambda: a[:low], lambda: Cat(a, b, a)]
    forms += [lambda: Mux(a, b, c), lambda: Cat(a, 0).bit_select(b[:2], 2), lambda: Cat(a, 1).word_select(b[:2], 2)]
    forms += [lambda: Array([a, c, 5])[Cat(b, 0)[:2]].as_value(), lambda: Cat(a, b, 0, 0)[:2].matches("1-", 0)]
    result = rng.choice(forms)()
    return result[:8] if len(result) > 8 else result


def statements(rng, m, domain, targets, values, depth=2):
    for _ in range(rng.randint(1, 3)):
        kind, (a, b) = rng.randrange(4 if depth else 2), rng.sample(targets, 2)
        if kind < 2:
            target = rng.choice([a, a, a[1:], Cat(a, b)[1:-1], a.word_select(rng.choice(values)[:2], 2)])
            m.d[domain] += target.eq(expression(rng, values))
        elif kind == 2:
            for branch in (m.If, m.Elif, lambda _: m.Else())[: rng.randint(1, 3)]:
                with branch(expression(rng, values, 1).bool()):
                    statements(rng, m, domain, targets, values, depth - 1)
        else:
            with m.Switch(Cat(*rng.sample(values, 3))[:3]):
                for case in (lambda: m.Case(1, 6), lambda: m.Case("-1-"), m.Default)[: rng.randint(1, 3)]:
                    with case():
                        statements(rng, m, domain, targets, values, depth - 1)


def random_logic(seed):
    """Three modules that read one another's wires and registers, which all have the same few names."""

    def build(m, values):
        rng, made = random.Random(seed), []
        m.submodules.a = a = Module()
        m.submodules.b = b = Module()
        a.submodules.inner = inner = Module()
        for module, domain in ((inner, "comb"), (b, "sync"), (m, "comb"), (a, "sync")):
            names = rng.choices(["x", "reg", "clk", "unused", "a", "$signal"], k=4)
            targets = [Signal(rng.choice(SHAPES[1:4] + SHAPES[5:]), name=n, init=1, reset_less=n == "x") for n in names]
            statements(rng, module, domain, targets, values + made + targets * (domain == "sync"))
            made += targets
        shared = expression(rng, values + made)
        return [*made, shared[1:], shared + 1, *(expression(rng, values + made) for _ in range(30))]

    return build


def memories(m, values):
    m.submodules.ram = ram = Memory(shape=4, depth=4, init=[3, 9])
    m.submodules.rom = rom = Memory(shape=signed(3), depth=2, init=[-2, 1])
    writer = ram.write_port(granularity=2)
    ports = [ram.read_port(), ram.read_port(transparent_for=[writer]), ram.read_port(domain="comb"), rom.read_port()]
    m.d.comb += [writer.en.eq(values[1]), writer.addr.eq(values[2]), writer.data.eq(values[3])]
    m.d.comb += [port.addr.eq(values[5]) for port in ports] + [ports[0].en.eq(values[0])]
    # Half of this signal is a register and half a wire. A port's first word is unknown, so it is hidden.
    halves = Signal(4)
    m.d.sync += halves[:2].eq(halves[:2] | Cat(1, values[0]))
    m.d.comb += halves[2:].eq(values[1])
    return [halves, *(Mux(halves[1], port.data, 0) for port in ports)]


def equivalent(folder, makers, steps, change=lambda text: text):
    script = ""
    for k, make in enumerate(makers):
        (folder / f"ours{k}.v").write_text(change(to_verilog(make(), "ours")))
        (folder / f"theirs{k}.il").write_text(rtlil.convert(make(), name="theirs", emit_src=False))
        script += (
            f"design -reset; read_verilog -noautowire ours{k}.v; read_rtlil theirs{k}.il; proc; memory; "
            "setattr -mod -unset keep_hierarchy; miter -equiv -flatten ours theirs miter; hierarchy -top miter; "
            f"opt -keepdc -fast; sat -seq {steps} -prove trigger 0 miter; "
        )
    log = run_tool("yosys", "-p", script, folder=folder)
    return [line.endswith("SUCCESS!") for line in log.splitlines() if line.startswith("SAT proof finished")]


def test_random_logic_and_memories_are_equivalent(tmp_path):
    builds = [*map(random_logic, range(5)), memories]
    assert equivalent(tmp_path, [lambda build=build: Design(build) for build in builds], 3) == [True] * 6


def test_a_core_is_equivalent_and_a_changed_one_is_not(tmp_path):
    spec = make_spec(5, 3, window=3, family="ecp5", logic_depth=4)
    steps = Core(spec).latency + 1
    assert equivalent(tmp_path, [lambda: Core(spec)], steps) == [True]
    assert equivalent(tmp_path, [lambda: Core(spec)], steps, lambda text: text.replace(" ^ ", " | ", 1)) == [False]


@pytest.mark.verilator
def test_any_logic_has_exact_widths_and_no_loose_ends(tmp_path):
    for k, build in enumerate([*map(random_logic, range(12)), memories]):
        (tmp_path / f"d{k}.v").write_text(to_verilog(Design(build), f"d{k}"))
    # Random logic does compare with constants in ways that always come out the same.
    command = ["verilator", "--lint-only", "-Wall", "-Wno-MULTITOP", "-Wno-CMPCONST", "-Wno-UNSIGNED"]
    assert subprocess.run([*command, *tmp_path.glob("*.v")], capture_output=True, text=True).stderr == ""


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        (lambda values: Signal(4).eq(values[3] // values[2]), NotImplementedError),
        (lambda values: Print(values[0]), NotImplementedError),
        (lambda values: Array([Signal(), Signal()])[values[0]].eq(1), NotImplementedError),
        (lambda values: values[0].eq(1), DriverConflict),
    ],
)
def test_what_cannot_be_written_is_refused(statement, error):
    def build(m, values):
        m.d.comb += statement(values)
        return []

    with pytest.raises(error):
        to_verilog(Design(build))
