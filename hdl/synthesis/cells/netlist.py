"""A flat netlist of library cells, and its Verilog."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter

from stochadc.hdl.logic.liberty.cells import Cell, Library
from stochadc.hdl.rendering import templates_of

# Nets are numbered. These two are the constants.
LOW, HIGH = 0, 1

render = templates_of("stochadc.hdl.synthesis.cells")


@dataclass(eq=False, slots=True)
class Instance:
    """One cell. Its nets are in the order of the cell's `inputs` and `outputs`."""

    name: str
    box: str  # the part of the design that it is counted with
    cell: Cell
    inputs: list[int]
    outputs: list[int]
    clock: int | None = None

    def pins(self) -> Iterator[tuple[str, int]]:
        if self.cell.clock and self.clock is not None:
            yield self.cell.clock, self.clock
        yield from zip((*self.cell.inputs, *self.cell.outputs), (*self.inputs, *self.outputs), strict=True)


@dataclass(eq=False, repr=False)
class Netlist:
    library: Library
    inputs: dict[str, list[int]]  # each port's nets, lowest bit first
    outputs: dict[str, list[int]]
    instances: list[Instance]
    nets: int  # one more than the highest net's number

    @property
    def area(self) -> float:
        return sum(instance.cell.area for instance in self.instances)

    @property
    def clocks(self) -> list[str]:
        clocking = {instance.clock for instance in self.instances}
        return [name for name, nets in self.inputs.items() if nets[0] in clocking]

    def new_net(self) -> int:
        self.nets += 1
        return self.nets - 1

    def in_order(self) -> list[Instance]:
        """The flip-flops, then each gate after those that drive it."""
        gates = [instance for instance in self.instances if not instance.cell.clock]
        drivers = {net: gate for gate in gates for net in gate.outputs}
        sorter = TopologicalSorter({gate: [drivers[net] for net in gate.inputs if net in drivers] for gate in gates})
        return [*(instance for instance in self.instances if instance.cell.clock), *sorter.static_order()]

    def verilog(self, top: str) -> str:
        """Structural Verilog with plain names, which any timing or layout tool reads."""
        names, aliases = {LOW: "1'b0", HIGH: "1'b1"}, []
        for port, nets in (self.inputs | self.outputs).items():
            for bit, net in enumerate(nets):
                name = f"{port}[{bit}]" if len(nets) > 1 else port
                if names.setdefault(net, name) != name:
                    aliases.append(f"  assign {name} = {names[net]};")
        inner = [net for instance in self.instances for net in instance.outputs if net not in names]
        names |= {net: f"n{net}" for net in inner}
        lines = [f"module {top} ({', '.join(self.inputs | self.outputs)});"]
        for direction, ports in (("input", self.inputs), ("output", self.outputs)):
            lines += [f"  {direction} {f'[{len(n) - 1}:0] ' * (len(n) > 1)}{port};" for port, n in ports.items()]
        lines += [f"  wire {names[net]};" for net in inner]
        for instance in self.instances:
            pins = ", ".join(f".{pin}({names[net]})" for pin, net in instance.pins())
            lines.append(f"  {instance.cell.name} {instance.name} ({pins});")
        return "\n".join([*lines, *aliases, "endmodule", ""])


def cell_models(library: Library, verilog: str) -> str:
    """Zero-delay models, from their Liberty functions, of the cells that some Verilog uses and does not define."""
    missing = set(re.findall(r"\w+", verilog)) - set(re.findall(r"\bmodule\s+(\w+)", verilog))
    return render("models.v", cells=[cell for name, cell in library.cells.items() if name in missing])
