"""The modules and ports of a user's Verilog, as slang elaborates them. The simulator judges the rest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyslang
from pyslang import ast

_DIRECTIONS = {ast.ArgumentDirection.In: "input", ast.ArgumentDirection.Out: "output"}


@dataclass(frozen=True)
class Module:
    """One instance of a module."""

    symbol: Any
    compilation: ast.Compilation  # owns the symbol

    @property
    def name(self) -> str:
        return str(self.symbol.definition.name)

    @property
    def ports(self) -> dict[str, tuple[str, int]]:
        """The direction and width of each."""
        plain = (port for port in self.symbol.body.portList if isinstance(port, ast.PortSymbol) and port.name)
        return {port.name: (_DIRECTIONS.get(port.direction, "inout"), port.type.bitWidth) for port in plain}

    def signal_width(self, path: str) -> int | None:
        found = self.symbol.body.lookupName(path)
        return found.type.bitWidth if found is not None and found.isValue else None

    def outermost_with(self, port: str) -> list["Module"]:
        """This module if it has the port, and otherwise the outermost inside it that do."""
        if self.symbol.body.findPort(port) is not None:
            return [self]
        inside = (Module(instance, self.compilation) for instance in _instances(self.symbol.body))
        return [found for module in inside for found in module.outermost_with(port)]


def top_modules(files: Sequence[Path]) -> list[Module]:
    """Those that nothing instantiates. Each file's folder is searched for what it includes."""
    sources, compilation = pyslang.SourceManager(), ast.Compilation()
    for file in files:
        sources.addUserDirectories(str(file.resolve(strict=True).parent))
    compilation.addSyntaxTree(pyslang.syntax.SyntaxTree.fromFiles([str(file) for file in files], sources))
    return [Module(instance, compilation) for instance in compilation.getRoot().topInstances]


def identifier(name: str) -> str:
    """As Verilog spells it."""
    return name if re.fullmatch(r"[A-Za-z_][\w$]*", name) else f"\\{name} "


def _instances(scope: Any) -> Iterator[Any]:
    for member in scope:
        if member.kind == ast.SymbolKind.Instance:
            yield member
        elif member.isScope:
            yield from _instances(member)
