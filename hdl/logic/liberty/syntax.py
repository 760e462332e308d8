"""The syntax of Liberty files: nested groups of attributes, and Boolean functions. Faults raise `ValueError`."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

_STATEMENT = re.compile(
    r"""(?:[\s;\\]++ | /\*.*?\*/ | //[^\n]*+)*+
    (?: (?P<name>[\w.]++) [\s\\]*+
        (?: : [\s\\]*+ (?P<value>"[^"]*+" | (?:[^;\n{}/] | /(?![*/]))*+)
          | \( (?P<arguments>(?:[^()"]++ | "[^"]*+")*+) \) (?P<opens>(?:[\s\\]++ | /\*.*?\*/)*+\{)? )
      | (?P<closes>\}) | (?P<end>\Z) | (?P<stray>.) )""",
    re.VERBOSE | re.DOTALL,
)
_OPERATORS = {"|": operator.or_, "&": operator.and_, "^": operator.xor}  # from the loosest to the tightest


@dataclass(slots=True)
class Group:
    """`kind (name) { ... }`. An attribute with a list of values keeps the list as text."""

    kind: str
    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    groups: list["Group"] = field(default_factory=list)

    def all(self, *kinds: str) -> list["Group"]:
        return [group for group in self.groups if group.kind in kinds]

    def is_set(self, attribute: str) -> bool:
        return self.attributes.get(attribute, "").lower() == "true"


def items(text: str) -> list[str]:
    """The names or numbers of a list."""
    return re.findall(r'[^\s,"\\]+', text)


def parse_groups(text: str) -> Group:
    """A group that holds the whole file. A list attribute that is given again is extended."""
    stack = [Group("file", "")]
    for match in _STATEMENT.finditer(text):
        name, value, arguments, opens, closes, _, stray = match.groups()
        inside = stack[-1]
        if opens:
            stack.append(Group(name, arguments.strip().strip('"')))
            inside.groups.append(stack[-1])
        elif value is not None:
            inside.attributes[name] = value.strip().strip('"')
        elif name:
            inside.attributes[name] = f"{inside.attributes.get(name, '')} {arguments}"
        elif closes and len(stack) > 1:
            stack.pop()
        elif closes or stray:
            start = match.end() - 1
            line, found = text.count("\n", 0, start) + 1, text[start : start + 30].partition("\n")[0]
            raise ValueError(f"line {line}: expected an attribute or a group, found {found!r}")
    if len(stack) > 1:
        raise ValueError(f"it ends inside {stack[-1].kind} ({stack[-1].name})")
    return stack[0]


@dataclass(frozen=True)
class Function:
    """A Boolean function of a cell's pins."""

    symbol: str  # one of ~ & | ^, or with no operands a pin's name, 0 or 1
    operands: tuple["Function", ...] = ()

    def __call__(self, pins: Mapping[str, Any], ones: Any = -1) -> Any:
        """The value, bit by bit, for integers or arrays of them. `ones` is what the constant 1 stands for."""
        if not self.operands:
            return ones * int(self.symbol) if self.symbol in ("0", "1") else pins[self.symbol]
        values = [operand(pins, ones) for operand in self.operands]
        return ~values[0] if self.symbol == "~" else reduce(_OPERATORS[self.symbol], values)

    @property
    def pins(self) -> set[str]:
        if not self.operands:
            return {self.symbol} - {"0", "1"}
        return set().union(*(operand.pins for operand in self.operands))

    def verilog(self) -> str:
        if not self.operands:
            return f"1'b{self.symbol}" if self.symbol in ("0", "1") else self.symbol
        terms = [operand.verilog() for operand in self.operands]
        return f"(~{terms[0]})" if self.symbol == "~" else f"({f' {self.symbol} '.join(terms)})"


def parse_function(text: str) -> Function:
    """NOT is `!a` or `a'`, AND is `&`, `*` or a space, OR is `|` or `+`, and `^` binds tighter than AND."""
    tokens = [{"+": "|", "*": "&"}.get(token, token) for token in re.findall(r"\w+|[^\s\\]", text)]
    tokens = ["", *reversed(tokens)]

    def starts_operand() -> bool:
        return bool(re.match(r"[\w!(]", tokens[-1]))

    def operand() -> Function:
        if not starts_operand():
            raise ValueError(f"{text!r} is not a Boolean function")
        token = tokens.pop()
        if token == "!":
            return Function("~", (operand(),))
        result = joined("|&^", ")") if token == "(" else Function(token)
        while tokens[-1] == "'":
            tokens.pop()
            result = Function("~", (result,))
        return result

    def joined(symbols: str, closer: str | None = None) -> Function:
        if not symbols:
            return operand()
        terms = [joined(symbols[1:])]
        while tokens[-1] == symbols[0] or (symbols[0] == "&" and starts_operand()):
            if tokens[-1] == symbols[0]:
                tokens.pop()
            terms.append(joined(symbols[1:]))
        if closer is not None and tokens.pop() != closer:
            raise ValueError(f"{text!r} is not a Boolean function")
        return Function(symbols[0], tuple(terms)) if len(terms) > 1 else terms[0]

    return joined("|&^", "")
