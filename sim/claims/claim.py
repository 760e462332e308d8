"""What every claim is made of."""

import re
from dataclasses import dataclass

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.model.errors import InputError


@dataclass(frozen=True)
class Fault:
    """A planted fault: in the design under test, the first register that matches takes `wrong` for its next value."""

    module: str  # how the module's name ends
    register: str  # a regular expression
    wrong: str = "{} ^ 1'b1"  # Verilog, with {} for the right value

    def plant(self, verilog: str) -> str:
        # The last assignment of an `always` block is the one outside reset.
        assignment = rf"^ *(?:else )?\\?(?:{self.register}) +<= ([^;]*);$(?!\n *else)"
        module = re.search(rf"^module \w*{self.module}\b.*?^endmodule", verilog, re.M | re.S)
        found = module and re.compile(assignment, re.M).search(verilog, module.start(), module.end())
        if not found:
            raise InputError(f"no register {self.register} in a module {self.module} to plant a fault in")
        return verilog[: found.start(1)] + self.wrong.format(f"({found[1]} )") + verilog[found.end(1) :]


class Claim(wiring.Component):
    """`holds` must be high on every clock after a reset, whatever the inputs are, as long as `assumed` is.

    Build the circuit in `m`, with the design under test as its submodule `dut`. With `bounded`, the claim covers only
    the first `clocks` clocks; without, `clocks` is how deep the induction may go.
    """

    holds: Signal
    assumed: Signal

    def __init__(self, *, clocks: int, faults: list[Fault], bounded: bool = False) -> None:
        self.m, self.clocks, self.faults, self.bounded = Module(), clocks, faults, bounded
        self._inputs: dict[str, Signal] = {}

    def free(self, name: str, width: int = 1) -> Signal:
        """An input that the solver chooses anew on every clock."""
        self._inputs[name] = Signal(width, name=name)
        return self._inputs[name]

    def drive(self, dut: object, *ports: str) -> None:
        """Leave these inputs of `dut` to the solver."""
        self.m.d.comb += [getattr(dut, port).eq(self.free(port, len(getattr(dut, port)))) for port in ports]

    def state(self, holds: list[Value], assumed: list[Value] | None = None) -> "Claim":
        members = {name: In(len(signal)) for name, signal in self._inputs.items()}
        super().__init__(members | {"holds": Out(1), "assumed": Out(1)})
        for name, signal in self._inputs.items():
            setattr(self, name, signal)
        self.m.d.comb += [self.holds.eq(Cat(holds).all()), self.assumed.eq(Cat(assumed or []).all())]
        return self

    def elaborate(self, platform: object) -> Module:
        return self.m


def implies(condition: Value, consequence: Value) -> Value:
    return ~condition.bool() | consequence.bool()
