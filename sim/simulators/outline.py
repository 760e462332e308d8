"""Just enough reading of Verilog to find modules, their ports and their instances. The simulator judges the rest."""

import re
from dataclasses import dataclass
from functools import cached_property

_NAME = r"\\\S+|[A-Za-z_][\w$]*"
_IGNORED = re.compile(r'(\\\S+)|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\(\*(?!\s*\)).*?\*\)', re.S)
_MODULE = re.compile(rf"(?<![\w$\\])module\s+({_NAME})(.*?)(?:\bendmodule\b|\Z)", re.S)
_SUBROUTINE = re.compile(r"\b(function|task)\b.*?\bend\1\b", re.S)
_TYPE = r"(?:\s*\b(?:wire|reg|logic|var|tri|signed|unsigned)\b)*\s*(\[[^\]]*\])?"
_NEXT_NAME = rf"\s*(?!(?:input|output|inout)\b)(?:{_NAME})"
_PORTS = re.compile(rf"(?<![\w$\\.])(input|output|inout)\b{_TYPE}({_NEXT_NAME}(?:\s*,{_NEXT_NAME})*)")


@dataclass(frozen=True)
class Port:
    direction: str
    width: int | None  # None when the file gives an expression


@dataclass(frozen=True)
class Module:
    name: str
    body: str

    @cached_property
    def ports(self) -> dict[str, Port]:
        return {
            name: Port(direction, _width(bounds))
            for direction, bounds, names in _PORTS.findall(_SUBROUTINE.sub("", self.body))
            for name in re.findall(_NAME, names)
        }

    def instantiates(self, module: str) -> bool:
        return bool(re.search(rf"(?<![\w$\\.]){re.escape(module)}(\s*#|\s+(?:{_NAME})\s*\()", self.body))

    def module_of(self, instance: str) -> str | None:
        found = re.search(rf"(?<![\w$\\.])({_NAME})\s+{re.escape(instance)}\s*\(", self.body)
        return found[1] if found else None

    def signal_width(self, name: str) -> int | None:
        found = re.search(rf"\b(?:wire|reg|output)\b{_TYPE}\s*{re.escape(name)}(?![\w$])", self.body)
        return _width(found[1]) if found else None


def modules(text: str) -> dict[str, Module]:
    code = _IGNORED.sub(lambda match: match[1] or " ", text)
    return {name: Module(name, body) for name, body in _MODULE.findall(code)}


def _width(bounds: str | None) -> int | None:
    if not bounds:
        return 1
    ends = re.fullmatch(r"\[\s*(\d+)\s*:\s*(\d+)\s*\]", bounds)
    return abs(int(ends[1]) - int(ends[2])) + 1 if ends else None
