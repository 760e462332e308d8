# amaranth: UnusedElaboratable=no
"""Constant tables, in pipelined logic or in block RAM."""

import numpy as np
from amaranth import Cat, Const, Value
from amaranth.lib.memory import Memory

from stochadc.model.arrays import Bools, Ints
from stochadc.model.words import pack, to_integers

from .bits import choose, gather
from .compressor import Heap, Layout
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


def logic_lookup(pipeline: Pipeline, name: str, address: Held, rows: Bools) -> Held:
    """`rows[address]` in LUTs, with no memory for a flow to initialize."""
    diagram = diagram_of(rows, pipeline.fabric.lut_inputs)
    nodes = pipeline.hold(f"{name}_constants", Cat())

    def with_constants(place: Pipeline) -> Value:
        return place.wire(f"{name}_nodes", Cat(Const(0b10, 2), pipeline.fetch(nodes)))

    for number, level in enumerate(diagram.levels):
        pipeline.spend(level.delay, luts=level.luts)
        place = pipeline.lut_level(f"{name}{number}")
        for decision in level.decisions:
            source, label = with_constants(place), f"{name}_by{decision.bit}"
            zeros, ones = (gather(source, side) for side in zip(*decision.choices, strict=True))
            nodes = pipeline.hold(label, place.wire(label, choose(pipeline.fetch(address)[decision.bit], ones, zeros)))
    return pipeline.hold(name, gather(with_constants(pipeline), diagram.outputs))


def table_terms(pipeline: Pipeline, name: str, address: Held, values: Ints, width: int) -> list[tuple[Heap, int]]:
    """Terms that add up to `values[address]` modulo `2**width`.

    A table that is nearly a straight line is smaller in logic as that line plus a table of what is left.
    """
    slope, floor = 0, 0
    if not pipeline.fabric.in_ram(len(values)):
        middle = np.arange(len(values) // 4, len(values) - len(values) // 4)
        steps = (values[middle[-1]] - values[middle[0]]) / max(1, len(middle) - 1)
        # Low bits that are zero throughout the table must stay so.
        used = int(np.bitwise_or.reduce(values))
        step = used & -used or 1
        lines = [(0, 0)] + [
            (guess, int((values - guess * np.arange(len(values))).min()))
            for guess in sorted({step * int(steps // step), step * int(steps // step + 1)})
            if guess > 0
        ]
        slope, floor = min(lines, key=lambda line: _line_luts(pipeline, values, width, *line))
    columns, rows = _remainder(values, width, slope, floor)
    rest = Heap(Layout(columns, offset=floor), lookup(pipeline, name, address, rows))
    return [(rest, 1), (Heap.binary(address), slope)]


def _remainder(values: Ints, width: int, slope: int, floor: int) -> tuple[tuple[int, ...], Bools]:
    """The table less a line, as the bit columns that are not always zero."""
    rows = bit_columns(values - slope * np.arange(len(values)) - floor, width)
    columns = np.flatnonzero(rows.any(axis=0))
    return tuple(columns.tolist()), rows[:, columns]


def _line_luts(pipeline: Pipeline, values: Ints, width: int, slope: int, floor: int) -> int:
    columns, rows = _remainder(values, width, slope, floor)
    summands = len(columns) + slope.bit_count() * len(values).bit_length() + (floor % (1 << width)).bit_count()
    return diagram_of(rows, pipeline.fabric.lut_inputs).luts + 2 * summands


def _ram_lookup(pipeline: Pipeline, name: str, address: Held, rows: Bools) -> Held:
    varies = rows.any(axis=0) & ~rows.all(axis=0)
    distinct, inverse = np.unique(rows[:, varies], axis=1, return_inverse=True)
    # Yosys 0.71 corrupts an iCE40 RAM whose contents leave part of a 16-bit row undefined, and it drops constant
    # columns. So the table is padded to whole rows with copies of itself; RAMs that hold only padding are removed.
    width, depth = -(-distinct.shape[1] // _RAM_ROW) * _RAM_ROW, max(_RAM_ROW, 1 << (len(rows) - 1).bit_length())
    filled = np.pad(distinct, ((0, depth - len(rows)), (0, width - distinct.shape[1])), mode="wrap")
    pipeline.m.submodules[name] = memory = Memory(shape=width, depth=depth, init=to_integers(pack(filled)))
    port = memory.read_port()
    pipeline.close_cycle()
    pipeline.m.d.comb += port.addr.eq(pipeline.fetch(address))
    pipeline.wait_until(pipeline.cycle + 1)
    # A block RAM's clock-to-output delay is worth two LUTs.
    pipeline.spend(2)
    outputs = rows[0].astype(int)
    outputs[varies] = 2 + inverse.ravel()
    return pipeline.hold(name, gather(Cat(Const(0b10, 2), port.data), outputs.tolist()))
