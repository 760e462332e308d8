# amaranth: UnusedElaboratable=no
"""Constant tables, in pipelined logic or in block RAM."""

from collections.abc import Sequence

import numpy as np
from amaranth import Cat, Const, Module, Value
from amaranth.lib.memory import Memory

from stochadc.model.arrays import Bools, Ints
from stochadc.model.words import pack, to_integers

from .bits import choose, gather
from .diagram import diagram_of
from .pipeline import Held, Pipeline

_RAM_ROW = 16


def bit_columns(values: Ints, width: int) -> Bools:
    """Two's complement bits `[entries, width]`, least significant first."""
    return (np.asarray(values, np.int64)[:, None] >> np.arange(width) & 1).astype(bool)


def lookup(pipeline: Pipeline, name: str, address: Held, rows: Bools) -> Held:
    """`rows[address]`, wherever the fabric keeps a table this long. Addresses past the end give any row."""
    in_ram = pipeline.fabric.in_ram(len(rows)) and (rows != rows[0]).any()
    return (_ram_lookup if in_ram else logic_lookup)(pipeline, name, address, rows)


def logic_lookup(
    pipeline: Pipeline, name: str, address: Held, rows: Bools, used: slice = slice(None), ready: Sequence[float] = ()
) -> Held:
    """`rows[address]` in gates, with no memory for a flow to initialize. Rows that are not `used` give anything.

    The low address bits are used first. With `ready`, the time of each bit, that starts before the high ones come.
    """
    diagram = diagram_of(rows, pipeline.fabric.lut_inputs, used)
    nodes = pipeline.hold(f"{name}_constants", Cat())

    def with_constants(place: Pipeline) -> Value:
        return place.wire(f"{name}_nodes", Cat(Const(0b10, 2), pipeline.fetch(nodes)))

    for number, level in enumerate(diagram.levels):
        if ready:
            buffered = max(ready[decision.bit] for decision in level.decisions) + level.spreading(pipeline.fabric)
            pipeline.time = max(pipeline.time, (address.cycle, buffered))
        first = (number == 0 and not ready) or not pipeline.has_room(level.delay(pipeline.fabric, first=False))
        pipeline.spend(level.delay(pipeline.fabric, first=first), luts=level.luts)
        place = pipeline.lut_level(f"{name}_level{number}")
        for decision in level.decisions:
            source, label = with_constants(place), f"{name}_by{decision.bit}"
            zeros, ones = (gather(source, side) for side in zip(*decision.choices, strict=True))
            nodes = pipeline.hold(label, place.wire(label, choose(pipeline.fetch(address)[decision.bit], ones, zeros)))
    return pipeline.hold(name, gather(with_constants(pipeline), diagram.outputs))


def _ram_lookup(pipeline: Pipeline, name: str, address: Held, rows: Bools) -> Held:
    pipeline.close_cycle()
    row = read_rom(pipeline.m, name, pipeline.fetch(address), rows)
    pipeline.wait_until(pipeline.cycle + 1)
    # A block RAM's clock-to-output delay is worth two LUTs.
    pipeline.spend(2)
    return pipeline.hold(name, row)


def read_rom(m: Module, name: str, address: Value, rows: Bools) -> Value:
    """`rows[address]` from a memory, one clock later. The rows must not all be equal."""
    varies = rows.any(axis=0) & ~rows.all(axis=0)
    distinct, inverse = np.unique(rows[:, varies], axis=1, return_inverse=True)
    # Yosys 0.71 corrupts an iCE40 RAM whose contents leave part of a 16-bit row undefined, and it drops constant
    # columns. So the table is padded to whole rows with copies of itself; RAMs that hold only padding are removed.
    width, depth = -(-distinct.shape[1] // _RAM_ROW) * _RAM_ROW, max(_RAM_ROW, 1 << (len(rows) - 1).bit_length())
    filled = np.pad(distinct, ((0, depth - len(rows)), (0, width - distinct.shape[1])), mode="wrap")
    m.submodules[name] = memory = Memory(shape=width, depth=depth, init=to_integers(pack(filled)))
    port = memory.read_port()
    m.d.comb += port.addr.eq(address)
    outputs = rows[0].astype(int)
    outputs[varies] = 2 + inverse.ravel()
    return gather(Cat(Const(0b10, 2), port.data), outputs.tolist())
