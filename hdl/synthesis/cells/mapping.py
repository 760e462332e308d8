"""Mapping Verilog to a library's cells with Yosys and ABC."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from stochadc.hdl.logic.cells.and_or_tree import and_or_trees
from stochadc.hdl.logic.liberty.cells import Cell, Library
from stochadc.hdl.tools import run_tool
from stochadc.model.errors import CheckError

from .netlist import HIGH, LOW, Instance, Netlist, render

Json = dict[str, Any]
# The library's cell for one of Yosys's, and Yosys's pins for its inputs and its outputs. "0" and "1" are tied.
Kind = tuple[Cell | None, Sequence[str], Sequence[str]]

# Cells have no power-up value, so synthesis may not lean on one. Flattening late keeps each gate's place in its name.
_TO_GATES = (
    "read_verilog design.v; read_verilog -overwrite shared_modules.v; hierarchy -check -top top; proc; "
    "attrmap -remove init; setattr -mod -unset keep_hierarchy; opt_expr; opt_clean; wreduce; alumacc; memory -nordff; "
    "attrmap -remove init; opt_expr -fine; techmap; flatten; "
    "opt -fast -nodffe -nosdff -fine; setundef -undriven -zero; dfflegalize {}; opt_clean; "
    "write_json gates.json"
)
# ABC's scripts, from the smallest result to the fastest.
_EFFORTS = (
    "strash; dch; amap -m -F 20 -C 5000",
    "strash; &get -n; &dch; &nf; &put",
    "strash; &get -n; &sopb; &st; &sopb; &st; &dch; &nf; &put",
)
_ADDERS = ("full_adder", "half_adder")


class Mapper:
    """Maps the module `top` for the least area, and again with more speed where `hasten` asks for it.

    ABC sees only the gates between flip-flops, adders and selectors, so it cannot tell which of them are late.
    """

    def __init__(self, verilog: str, library: Library, folder: Path) -> None:
        self._library, self._folder = library, folder
        files = {
            "design.v": verilog,
            "shared_modules.v": _shared_modules(verilog, library),
            "adder_gates.v": render("adder_gates.v"),
            "cells.genlib": "".join(_genlib(library)),
            **{f"effort{effort}.abc": script.replace("; ", "\n") + "\n" for effort, script in enumerate(_EFFORTS)},
        }
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        flip_flops = _flip_flops(library)
        self._design = self._yosys(_TO_GATES.format(" ".join(f"-cell {kind} x" for kind in flip_flops)), "gates.json")
        self._top = top = self._design["modules"]["top"]
        self._kinds: dict[str, Kind] = {
            **{name: (cell, cell.inputs, cell.outputs) for name, cell in library.cells.items()},
            **flip_flops,
            "full_adder": (library.full_adder, "abc", ("sum", "carry")),
            "half_adder": (library.half_adder, "ab", ("sum", "carry")),
        }
        read = {net for cell in top["cells"].values() for net in _nets(cell, "input")}
        read.update(net for port in top["ports"].values() for net in port["bits"])
        self._gates: dict[int, Json] = {}  # those for ABC, by the nets that they drive
        self._kept: dict[str, Json] = {}  # flip-flops, adders and the selectors' gates, by their names in the netlist
        signals, used = _signal_names(top), Counter[str]()
        for name, cell in top["cells"].items():
            cell["attributes"] = {"box": _box(name)}
            outputs, kind = _nets(cell, "output"), cell["type"]
            # An adder with a constant input or an unused output is smaller as gates.
            whole = read.issuperset(outputs) and not {"0", "1"} & set(_nets(cell, "input"))
            if kind in self._kinds and (kind not in _ADDERS or (self._kinds[kind][0] and whole)):
                part = f"{_box(name)}_{kind if kind in _ADDERS else 'select'}"
                label = f"{signals.get(outputs[0], _box(name))}_reg" if kind in flip_flops else part
                used[label] += 1
                cell["attributes"]["label"] = label = label + str(used[label]) * (label == part or used[label] > 1)
                self._kept[label] = cell
            else:
                cell["attributes"]["effort"] = "effort0"
                self._gates |= dict.fromkeys(outputs, cell)
        self._efforts = dict.fromkeys(self._gates, 0)
        # A second run of Yosys makes up the same names as the first, and they would clash.
        top["cells"] = {f"$cell{number}": cell for number, cell in enumerate(top["cells"].values())}
        top["netnames"] = {}

    def hasten(self, late: Iterable[tuple[Instance, int]]) -> bool:
        """Spend more on the gates that lead to these inputs of kept cells. False if none can be faster."""
        cone: set[int] = set()
        pending = [self._source(instance, index) for instance, index in late if instance.name in self._kept]
        while pending:
            if (net := pending.pop()) in self._gates and net not in cone:
                cone.add(net)
                pending += _nets(self._gates[net], "input")
        slow = [net for net in cone if self._efforts[net] + 1 < len(_EFFORTS)]
        for net in slow:
            self._efforts[net] += 1
            attributes = self._gates[net]["attributes"]
            # ABC lets all its outputs be as slow as its slowest, so each box goes to it alone.
            attributes["effort"] = f"effort{self._efforts[net]}_{attributes['box']}"
        return bool(slow)

    def netlist(self) -> Netlist:
        (self._folder / "marked.json").write_text(json.dumps(self._design), encoding="utf-8")
        groups = sorted({gate["attributes"]["effort"] for gate in self._gates.values()})
        script = "read_json marked.json; techmap -map adder_gates.v -map +/techmap.v a:effort; "
        for group in groups[::-1]:
            # The gates that an adder has become have no mark, and go last with those of least effort.
            selection = "" if group == "effort0" else f"a:effort={group}"
            script += f"abc -genlib cells.genlib -script {group.partition('_')[0]}.abc {selection}; "
        top = self._yosys(f"{script}opt_clean -purge; write_json mapped.json", "mapped.json")["modules"]["top"]
        inputs, outputs = (
            {name: _numbered(port["bits"]) for name, port in top["ports"].items() if port["direction"] == direction}
            for direction in ("input", "output")
        )
        instances = [self._instance(cell) for cell in top["cells"].values()]
        highest = max(max(_numbered(wire["bits"]), default=HIGH) for wire in top["netnames"].values())
        netlist = Netlist(self._library, inputs, outputs, instances, highest + 1)
        self._name_gates(netlist)
        return netlist

    def _yosys(self, script: str, result: str) -> Json:
        run_tool("yosys", "-q", "-p", script, folder=self._folder)
        return json.loads((self._folder / result).read_text(encoding="utf-8"))

    def _instance(self, found: Json) -> Instance:
        cell, *pins = self._kinds.get(found["type"], (None, (), ()))
        if cell is None:
            raise CheckError(f"ABC could not map the design to {self._library.name}: it left a {found['type']}")
        nets = {pin: _numbered(bits)[0] for pin, bits in found["connections"].items()} | {"0": LOW, "1": HIGH}
        inputs, outputs = ([nets[pin] for pin in group] for group in pins)
        name, box = (found["attributes"].get(key, "") for key in ("label", "box"))
        return Instance(name, box, cell, inputs, outputs, nets["C"] if cell.clock else None)

    def _source(self, instance: Instance, index: int) -> int:
        """The net on an input of a kept cell, before ABC."""
        found = self._kept[instance.name]
        return found["connections"].get(self._kinds[found["type"]][1][index], [LOW])[0]

    def _name_gates(self, netlist: Netlist) -> None:
        """ABC forgets where a gate came from. Each goes to the box that computed the nearest kept net after it."""
        order, boxes = netlist.in_order(), {}
        for instance in order:
            for index, net in enumerate(instance.inputs if instance.name else ()):
                source = self._gates.get(self._source(instance, index))
                boxes[net] = (source and source["attributes"]["box"]) or instance.box
        for number, gate in reversed(list(enumerate(order))):
            if not gate.name:
                gate.box = boxes.get(gate.outputs[0], "top")
                gate.name = f"{gate.box}_gate{number}"
                for net in gate.inputs:
                    boxes.setdefault(net, gate.box)


def _shared_modules(verilog: str, library: Library) -> str:
    """Verilog that replaces the design's adders and selectors with this library's cells."""
    adders = dict(re.findall(r"\b(\w+__(full_adder|half_adder))\b", verilog))
    # A core's selectors all take the same polarity.
    shapes = and_or_trees(library, ".ACTIVE_LOW(1)" in verilog)
    trees = [shapes[ways] for ways in sorted(set(map(int, re.findall(r"\.WAYS\((\d+)\)", verilog))))]
    cells = {name: cell for tree in trees for name, cell in tree.cells.items()}
    selectors = set(re.findall(r"\b\w+__and_or\b", verilog))
    return render("shared_modules.v", adders=adders, selectors=selectors, trees=trees, cells=cells.values())


def _flip_flops(library: Library) -> dict[str, Kind]:
    """The smallest cell for each of Yosys's flip-flops that the library has."""
    kinds: dict[str, Kind] = {"$_DFF_P_": (library.flip_flop, "D", "Q")}
    for cell in library.cells.values():
        for pin, used in cell.overrides.items():
            pins = ["R" if other == pin else str(int(not each.active)) for other, each in cell.overrides.items()]
            kinds.setdefault(f"$_DFF_P{'NP'[used.active]}{used.value:d}_", (cell, ["D", *pins], "Q"))
    return kinds


def _nets(cell: Json, direction: str) -> list[Any]:
    return [bits[0] for pin, bits in cell["connections"].items() if cell["port_directions"][pin] == direction]


def _numbered(bits: list[int | str]) -> list[int]:
    return [bit if isinstance(bit, int) else HIGH if bit == "1" else LOW for bit in bits]


def _box(name: str) -> str:
    """The outermost instance that a flattened cell was in, other than a core or a lane, without its number."""
    path = re.match(r"(?:\$flatten)?((?:\\?[A-Za-z_]\w*\.)*)", name)
    parts = [part.rstrip("0123456789") for part in re.findall(r"\w+", path[1] if path else "")]
    return next((part for part in parts if part not in ("core", "lane")), parts[-1] if parts else "top")


def _signal_names(top: Json) -> dict[int, str]:
    """A plain name for each net that the design names, the shortest if it has several."""
    names: dict[int, str] = {}
    for name, wire in sorted(top["netnames"].items(), key=lambda item: -len(item[0])):
        if not wire["hide_name"]:
            plain = re.sub(r"\W+", "_", name, flags=re.ASCII)
            names |= {net: plain + f"_{bit}" * (len(wire["bits"]) > 1) for bit, net in enumerate(wire["bits"])}
    return names


def _genlib(library: Library) -> Iterator[str]:
    """ABC's own library format: the smallest cell of each function, with its delays at a typical load."""
    yield "GATE _const0_ 0 z=CONST0;\nGATE _const1_ 0 z=CONST1;\n"
    seen = set()
    for cell in library.cells.values():
        if cell.clock or len(cell.outputs) > 1 or not cell.inputs:
            continue
        if (key := (len(cell.inputs), cell.truth(cell.inputs))) not in seen:
            seen.add(key)
            formula = cell.functions[cell.outputs[0]].verilog().translate(str.maketrans("~&|", "!*+", " "))
            yield f"GATE {cell.name} {cell.area:g} {cell.outputs[0]}={formula};\n"
            for pin in cell.inputs:
                # In ps, since ABC rounds.
                delay = 1000 * cell.delay(library.typical_slew, library.typical_load, input=pin)
                yield f"  PIN {pin} UNKNOWN 1 999 {delay:.1f} 0 {delay:.1f} 0\n"
