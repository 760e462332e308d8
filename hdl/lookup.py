"""Constant tables, in pipelined logic or in block RAM."""

import numpy as np
from amaranth import Cat, Const, Mux, Value
from amaranth.lib.memory import Memory

from stochadc.model.arrays import Bools, Ints

from .bits import gather
from .pipeline import Held, Pipeline

_UNREACHED = -1


def bit_columns(values: Ints, width: int) -> Bools:
    """Two's complement bits `[entries, width]`, least significant first."""
    return (np.asarray(values, np.int64)[:, None] >> np.arange(width) & 1).astype(bool)


def lookup(pipeline: Pipeline, name: str, address: Held, rows: Bools) -> Held:
    """`rows[address]`, wherever the fabric keeps a table this long. Addresses past the end give any row."""
    ram_from = pipeline.fabric.ram_from
    in_ram = ram_from is not None and len(rows) >= ram_from
    return (_ram_lookup if in_ram else logic_lookup)(pipeline, name, address, rows)


def logic_lookup(pipeline: Pipeline, name: str, address: Held, rows: Bools) -> Held:
    """`rows[address]` as a reduced decision diagram, lowest address bit first.

    Equal parts of the table share their logic, and a smooth table is mostly equal parts. As many address bits
    go into one LUT level as fit there.
    """
    address_bits = (len(rows) - 1).bit_length()
    # Each entry names a node: 0 and 1 are the constants, and 2 + k is bit k of `nodes`.
    entries = np.full((1 << address_bits, rows.shape[1]), _UNREACHED)
    entries[: len(rows)] = rows
    nodes: Held | None = None
    inputs: list[frozenset[int]] = [frozenset()] * 2  # what each node's LUT reads
    started = False

    def with_constants() -> Value:
        return pipeline.wire(f"{name}_nodes", Cat(Const(0b10, 2), pipeline.fetch(nodes) if nodes else Cat()))

    for bit in range(address_bits):
        low, high = entries[0::2], entries[1::2]
        high = np.where(high == _UNREACHED, low, high)
        varies = (low != high) | (low > 1)
        keys, inverse = np.unique(low[varies].astype(np.int64) << 32 | high[varies], return_inverse=True)
        pairs = [(int(key >> 32), int(key & 0xFFFFFFFF)) for key in keys]
        entries = low.copy()
        entries[varies] = 2 + inverse
        if all(zero == one for zero, one in pairs):
            continue
        wanted = _lut_inputs(inputs, pairs, bit)
        if not started or max(map(len, wanted)) > pipeline.fabric.lut_inputs:
            pipeline.spend()
            wanted = _lut_inputs(inputs[:2] + [frozenset([node]) for node in range(2, len(inputs))], pairs, bit)
        inputs, started = wanted, True
        source = with_constants()
        zeros, ones = (gather(source, side) for side in zip(*pairs, strict=True))
        nodes = pipeline.hold(f"{name}{bit}", Mux(pipeline.fetch(address)[bit], ones, zeros))
    return pipeline.hold(name, gather(with_constants(), entries[0].tolist()))


def _lut_inputs(inputs: list[frozenset[int]], pairs: list[tuple[int, int]], bit: int) -> list[frozenset[int]]:
    return inputs[:2] + [inputs[a] if a == b else inputs[a] | inputs[b] | {-1 - bit} for a, b in pairs]


def _ram_lookup(pipeline: Pipeline, name: str, address: Held, rows: Bools) -> Held:
    distinct, inverse = np.unique(rows, axis=1, return_inverse=True)
    words = distinct @ (1 << np.arange(distinct.shape[1]))
    pipeline.m.submodules[name] = memory = Memory(shape=distinct.shape[1], depth=len(rows), init=words.tolist())
    port = memory.read_port()
    pipeline.close_cycle()
    pipeline.m.d.comb += port.addr.eq(pipeline.fetch(address))
    pipeline.wait_until(pipeline.cycle + 1)
    # A block RAM's clock-to-output delay is worth two LUTs.
    pipeline.spend(2)
    return pipeline.hold(name, gather(port.data, inverse.ravel().tolist()))
