"""The text of a box's module, and of those inside it."""

import inspect
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Const

from .circuit import Bits, Box, Cell, Clocking, Gate, Memory, Net, Node, runs
from .naming import UNUSED, Names
from .operators import Operators, number
from .trimming import Uses

ONLY_IF = "only_if"  # an attribute of a box: the macro without which it is left out
_INDENT = "    "
_LINE = re.compile(r"(\S.{0,107}|\S+)(?: |$)")
_SYMBOLS = str.maketrans({"′": "'", "×": "x", "§": "section ", "Σ": "sum", "η": "eta", "−": "-", "`": ""})


@dataclass(frozen=True)
class Printing:
    uses: Mapping[Box, Uses]
    names: Mapping[Box, Names]
    initial_values: bool


def module_texts(design: Printing, box: Box, name: str) -> list[str]:
    """Numbered boxes that are all alike, such as `lane0` and `lane1`, share one module."""
    groups: dict[str, list[Box]] = {}
    for child in box.children:
        groups.setdefault(child.name.rstrip("0123456789_") or child.name, []).append(child)
    module_names, texts = dict[Box, str](), list[str]()
    for stem, group in groups.items():
        shared = f"{name}__{stem}"
        variants = [module_texts(design, child, shared) for child in group] if len(group) > 1 else []
        if variants and all(variant == variants[0] for variant in variants):
            module_names |= dict.fromkeys(group, shared)
            texts += variants[0]
            continue
        for child in group:
            module_names[child] = f"{name}__{design.names[box][child]}"
            texts += module_texts(design, child, module_names[child])
    return [_Module(design, box).text(name, module_names), *texts]


class _Module:
    def __init__(self, design: Printing, box: Box) -> None:
        self._design, self._box, self._names = design, box, design.names[box]
        for reader in box.readers():
            self._names.give(reader, reader.name)
        self._logic = Operators(box, design.uses[box], self._names)
        inner = [net for child in box.children for net in child.ports]
        self._nodes: list[Node] = [*dict.fromkeys([*box.ports, *box.nets, *inner]), *self._logic.wires]

    def text(self, name: str, module_names: Mapping[Box, str]) -> str:
        box, ports = self._box, self._ports(self._box)
        listed = ",\n".join(_INDENT + self._declaration(net, f"{box.ports[net]:6} ") for net in ports)
        sections = [
            [f"{self._declaration(node)};" for node in self._nodes if node not in box.ports],
            *(self._memory(memory) for memory in box.memories),
            self._logic_lines(),
            self._initial_values(),
            *(self._child(child, module_names[child]) for child in box.children),
            *(self._cell(cell) for cell in box.cells),
            self._unused(),
        ]
        body = "\n\n".join(filter(None, ("\n".join(map(_wrapped, lines)) for lines in sections)))
        head = _header(box, name) + _attributes(box.attributes, "\n")
        return "\n".join(_guarded(box, [f"{head}module {name} (\n{listed}\n);\n{body}\nendmodule"])) + "\n"

    @staticmethod
    def _ports(box: Box) -> list[Net]:
        """The top's stay in order. Other modules list clocks and resets, then inputs, then outputs."""
        if not box.parent:
            return list(box.ports)
        return sorted(box.ports, key=lambda net: (box.ports[net], not re.search("(clk|rst)$", net.name)))

    def _declaration(self, node: Node, direction: str = "") -> str:
        attributes, kind = "", "wire"
        if isinstance(node, Net):
            if node.box is self._box or (direction and not self._box.parent):
                attributes = _attributes(node.attributes, f"\n{_INDENT}" if direction else " ")
            kind = "reg " if node.box is self._box and node.clocking else "wire"
        return f"{attributes}{direction}{kind} {_range(node.width)}{self._names[node]}"

    def _logic_lines(self) -> Iterator[str]:
        text = self._logic.text
        yield from (f"assign {self._names[gate]} = {self._logic.gate(gate)};" for gate in self._logic.wires)
        for net in self._box.nets:
            name, timing = self._names[net], net.clocking
            if timing and timing.reset:
                yield self._always(timing)
                yield f"{_INDENT}if ({text(timing.reset)}) {name} <= {self._initial(net)};"
                yield f"{_INDENT}else {name} <= {text(net.value)};"
            elif timing:
                yield self._always(timing)
                yield f"{_INDENT}{self._enable(timing)}{name} <= {text(net.value)};"
            elif net.value:
                yield f"assign {name} = {text(net.value)};"

    def _always(self, timing: Clocking) -> str:
        reset = f" or posedge {self._logic.text(timing.reset)}" if timing.asynchronous else ""
        return f"always @({timing.edge}edge {self._logic.text(timing.clock)}{reset})"

    def _enable(self, timing: Clocking) -> str:
        return f"if ({self._logic.text(timing.enable)}) " if timing.enable else ""

    @staticmethod
    def _initial(net: Net) -> str:
        return number((net.initial or 0) % (1 << net.width), net.width)

    def _initial_values(self) -> list[str]:
        registers = [net for net in self._box.nets if net.initial is not None and self._design.initial_values]
        return _initial_block([f"{self._names[net]} = {self._initial(net)};" for net in registers])

    def _memory(self, memory: Memory) -> Iterator[str]:
        name, text, depth = self._names[memory], self._logic.text, len(memory.contents)
        yield f"{_attributes(memory.attributes, ' ')}reg  {_range(memory.width)}{name} [0:{depth - 1}];"
        if self._design.initial_values or not memory.writes or any(memory.contents):
            words = [f"{name}[{k}] = {number(word, memory.width)};" for k, word in enumerate(memory.contents)]
            yield from _initial_block(words)
        for write in memory.writes:
            part = f"[{write.low} +: {len(write.data)}]" if len(write.data) < memory.width else ""
            yield self._always(write.clocking)
            yield f"{_INDENT}{self._enable(write.clocking)}{name}[{text(write.address)}]{part} <= {text(write.data)};"

    def _child(self, child: Box, module: str) -> list[str]:
        pins = {self._design.names[child][net]: self._names[net] for net in self._ports(child)}
        return _guarded(child, [f"{module} {self._names[child]} (", *_connections(pins), ");"])

    def _cell(self, cell: Cell) -> list[str]:
        parameters = ", ".join(f".{name}({_literal(value)})" for name, value in cell.parameters.items())
        module = _attributes(cell.attributes, " ") + cell.module + (f" #({parameters})" if parameters else "")
        pins = {pin: self._logic.text(bits) for pin, bits in cell.pins.items() if bits}
        return [f"{module} {self._names[cell]} (", *_connections(pins), ");"]

    def _unused(self) -> list[str]:
        box, uses, unread = self._box, self._design.uses[self._box], Bits()
        passed_on = {net for net, direction in box.ports.items() if direction == "output"}
        for child in (child for child in box.children if ONLY_IF not in child.attributes):
            passed_on |= {net for net, direction in child.ports.items() if direction == "input"}
        # A cell's outputs are among its pins, but are not read there.
        for node in (node for node in self._nodes if node not in passed_on):
            from_cell = isinstance(node, Net) and node.box is box and not node.value
            reads = list(uses.get(node, []))
            if from_cell:
                reads.remove(runs(node.bits)[0])
            low, read = node.low if isinstance(node, Gate) else 0, set[int]()
            for run in reads:
                read.update(range(run.low, run.low + run.width))
            unread += [(node, place) for place in range(low, low + node.width) if place not in read]
        if not unread:
            return []
        comment = "// Read by nothing: probes, and bits that this configuration has no use for."
        return [comment, f"wire {_range(len(unread))}{UNUSED} = {self._logic.text(unread)};"]


def _range(width: int) -> str:
    return f"[{width - 1}:0] " if width > 1 else ""


def _initial_block(lines: list[str]) -> list[str]:
    return ["initial begin", *(_INDENT + line for line in lines), "end"] if lines else []


def _connections(pins: Mapping[str, str]) -> Iterable[str]:
    return (f"{_INDENT}.{pin}({text}){',' * (k < len(pins))}" for k, (pin, text) in enumerate(pins.items(), 1))


def _guarded(box: Box, lines: list[str]) -> list[str]:
    return [f"`ifdef {box.attributes[ONLY_IF]}", *lines, "`endif"] if ONLY_IF in box.attributes else lines


def _wrapped(line: str) -> str:
    indent = _INDENT + line[: len(line) - len(line.lstrip())]
    return indent + f"\n{indent}{_INDENT}".join([line.lstrip()] if '"' in line else _LINE.findall(line))


def _literal(value: Any) -> str:
    if isinstance(value, Const):
        return number(value.value % (1 << len(value)), len(value))
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
    return repr(value if isinstance(value, float) else int(value))


def _attributes(attributes: Mapping[str, Any], end: str) -> str:
    kept = {name: value for name, value in attributes.items() if name != ONLY_IF}
    return "".join(f"(* {name} = {_literal(value)} *){end}" for name, value in kept.items())


def _header(box: Box, name: str) -> str:
    """The first paragraph of the component's docstring. In a block comment, no line can pass for a directive."""
    summary = inspect.cleandoc(type(box.source).__doc__ or "" if box.source else "").partition("\n\n")[0]
    if not summary and box.parent:
        whole = name.rpartition("__")[0]
        kept = "keep_hierarchy" in box.attributes
        summary = (
            f"One level of LUTs of {whole}, kept so that it is mapped as written." if kept else f"Part of {whole}."
        )
    if isinstance(latency := getattr(box.source, "latency", None), int):
        name += f", latency {latency}"
    plain = unicodedata.normalize("NFKD", summary.translate(_SYMBOLS)).encode("ascii", "ignore").decode()
    lines = [name, *textwrap.wrap(re.sub(r":\w+:", "", plain).replace("*/", "* /"), 110)]
    return "/*\n" + "".join(f" * {line}\n" for line in lines) + " */\n"
