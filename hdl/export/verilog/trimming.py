"""Dropping the logic that nothing reads, and giving each box the ports that what is left needs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from .circuit import Bits, Box, Gate, Memory, Net, Node, Run, runs

PROBE_PREFIX = "probe_"  # of a net that is kept for people to look at
_BITWISE = ("~", "&", "|", "^", "?:")
_CARRYING = ("+", "-", "*")

Uses = dict[Node | None, list[Run]]


def trim(top: Box, ports: Iterable[Net]) -> None:
    boxes = list(top.walk())
    waiting: list[Node | Memory | None] = [*ports]
    waiting += [net for box in boxes for net in box.nets if net.name.startswith(PROBE_PREFIX)]
    waiting += [node for box in boxes for cell in box.cells for bits in cell.pins.values() for node, _ in bits]
    live = set()
    while waiting:
        if (item := waiting.pop()) is None or item in live:
            continue
        live.add(item)
        waiting += [item.memory] if isinstance(item, Gate) else []
        for bits in item.operands if isinstance(item, Gate) else item.reads():  # type: ignore[union-attr]
            waiting += {node for node, _ in bits}
    for box in reversed(boxes):
        box.nets = [net for net in box.nets if net in live and net.width]
        box.memories = [memory for memory in box.memories if memory in live]
        box.children = [child for child in box.children if child.nets or child.cells or child.children]


def narrow(box: Box) -> Uses:
    """Cut each gate down to the bits that are read, and return every read of a gate or a net within the box."""
    uses: Uses = defaultdict(list)

    def note(reads: Iterable[Bits]) -> None:
        for run in (run for bits in reads for run in runs(bits)):
            uses[run.node].append(run)

    note(box.reads())
    for gate in reversed(box.gates):
        if gate not in uses:
            continue
        low, high = min(run.low for run in uses[gate]), max(run.low + run.width for run in uses[gate])
        if gate.operator in _BITWISE + _CARRYING and len(gate.operands[-1]) == gate.width:
            gate.low, whole = low if gate.operator in _BITWISE else 0, int(gate.operator == "?:")
            gate.operands[whole:] = [bits[gate.low : high] for bits in gate.operands[whole:]]
            gate.width = high - gate.low
        note(gate.operands)
    box.gates = [gate for gate in box.gates if gate in uses]
    return dict(uses)


def route(top: Box, uses: Mapping[Box, Uses], ports: Iterable[Net]) -> None:
    """Take every net up from the box that drives it, and down to those that read it."""
    top.ports = {net: "output" if net.box else "input" for net in ports}
    readers = [(net, top) for net in top.ports]
    readers += [(net, box) for box in top.walk() for net in uses[box] if isinstance(net, Net) and net.box is not box]
    for net, reader in readers:
        up, down = (net.box or top).path(), reader.path()
        for box in set(up) ^ set(down):
            box.ports[net] = "output" if box in up else "input"
