"""The text of the expressions within one module."""

from .circuit import Bits, Box, Gate, Net, Run, is_constant, runs, value_of
from .naming import Names
from .trimming import Uses

_DEEPEST = 12  # gates inside one another; a deeper expression is cut at a wire
_CHAINED = ("&", "|", "^", "+")
_NOUNS = {"~": "not", "&": "and", "|": "or", "^": "xor", "+": "sum", "-": "difference", "*": "product"}
_NOUNS |= {"?:": "choice", "[]": "word", "<<": "shifted", ">>": "shifted", ">>>": "shifted"}


def number(value: int, width: int) -> str:
    if width == 1:
        return f"1'b{value}"
    # Verilator reads no constant of more than 65536 bits.
    if width > (half := 1 << 15):
        return f"{{{number(value >> half, width - half)}, {number(value % (1 << half), half)}}}"
    return f"{width}'d{value}" if value < 1 << 16 else f"{width}'h{value:x}"


class Operators:
    """A gate that is read once, and whole, is written where it is read. Any other is among `wires`, and has a name."""

    def __init__(self, box: Box, uses: Uses, names: Names) -> None:
        self._names = names
        self.wires: list[Gate] = []
        depths: dict[object, int] = {}
        for gate in box.gates:
            depth = 1 + max(depths.get(run.node, 0) for bits in gate.operands for run in runs(bits))
            [first, *others] = uses[gate]
            if _is_inverted_net(gate) or (not others and first.width == gate.width and depth < _DEEPEST):
                depths[gate] = depth
            else:
                self.wires.append(gate)
        self._name_wires(box)

    def _name_wires(self, box: Box) -> None:
        """Each is named after the first net that it leads to."""
        names, purposes = self._names, dict[object, str]()
        for reader in reversed(box.readers()):
            purposes |= {node: names[reader] for bits in reader.reads() for node, _ in bits}
        for gate in reversed(box.gates):
            purposes |= {node: purposes[gate] for bits in gate.operands for node, _ in bits if node not in purposes}
        for gate in self.wires:
            [subject, *rest] = runs(gate.operands[0])
            if gate.operator == "==" and not rest and subject.node in names and is_constant(gate.operands[1]):
                names.give(gate, f"{names[subject.node]}_is_{value_of(gate.operands[1][:64])}")
            else:
                names.give(gate, f"{purposes[gate]}_{_NOUNS.get(gate.operator, 'test')}")

    def text(self, bits: Bits) -> str:
        parts = [self.run(run) for run in reversed(runs(bits))]
        return parts[0] if len(parts) == 1 else f"{{{', '.join(parts)}}}"

    def run(self, run: Run) -> str:
        node, low, width, copies = run
        if node is None:
            return number(low, width)
        low -= node.low if isinstance(node, Gate) else 0
        if node in self._names:
            select = f"[{low}]" if width == 1 else f"[{low + width - 1}:{low}]"
            text = self._names[node] + select * (width < node.width)
        else:
            assert isinstance(node, Gate)
            inverted = _is_inverted_net(node)
            text = f"~{self.text(node.operands[0][low : low + width])}" if inverted else self.gate(node)
        return f"{{{copies}{{{text}}}}}" if copies > 1 else text

    def gate(self, gate: Gate) -> str:
        symbol, operands = gate.operator, gate.operands
        if symbol == "[]":
            return f"{self._names[gate.memory]}[{self.text(operands[0])}]"
        if symbol == "?:":
            return f"{self._operand(operands[0])} ? {self._operand(operands[1])} : {self._operand(operands[2], '?:')}"
        if len(operands) == 1:
            return f"{symbol}{self._operand(operands[0], '')}"
        if gate.signed:
            right = self._operand(operands[1]) if symbol == ">>>" else f"$signed({self.text(operands[1])})"
            # Without the cast, an unsigned neighbour would make the whole expression unsigned.
            text = f"$signed({self.text(operands[0])}) {symbol} {right}"
            return f"$unsigned({text})" if symbol in (">>>", "*") else text
        left = self._operand(operands[0], symbol if symbol in _CHAINED else None)
        return f"{left} {symbol} {self._operand(operands[1])}"

    def _operand(self, bits: Bits, chained: str | None = None) -> str:
        """In brackets unless it is plain, or its operator is `chained`. After a unary operator, that is empty."""
        [(node, _, _, copies), *others], text = runs(bits), self.text(bits)
        if others or copies > 1 or not isinstance(node, Gate) or node in self._names or node.operator == "[]":
            return text
        bare = node.operator == chained if len(node.operands) > 1 else node.operator == "~" and chained != ""
        return text if bare else f"({text})"


def _is_inverted_net(gate: Gate) -> bool:
    """Such a gate is shorter to repeat than to name."""
    return gate.operator == "~" and len(parts := runs(gate.operands[0])) == 1 and isinstance(parts[0].node, Net)
