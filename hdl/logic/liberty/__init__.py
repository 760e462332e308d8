"""Reading a standard-cell library from a Liberty file, plain or gzipped.

Only gates and rising-edge D flip-flops are kept. Cells are known by their functions, never by their names.
"""

import gzip
import math
import re
import statistics
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, product
from os import PathLike
from pathlib import Path

from stochadc.model.errors import InputError

from .cells import Arc, Cell, InternalEnergy, Library, Override, Table
from .syntax import Function, Group, items, parse_function, parse_groups

_MOST_BYTES = 1 << 30
_MOST_INPUTS = 6  # of a gate that ABC can map to
_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_SPECIAL = ("dont_use", "pad_cell", "is_isolation_cell", "is_level_shifter", "always_on", "is_macro_cell")
_ROW_VARIABLES = ("input_net_transition", "input_transition_time", "related_pin_transition")
_COLUMN_VARIABLES = ("total_output_net_capacitance", "constrained_pin_transition")
_EDGES = {"fall": False, "rise": True}


def read_liberty(path: str | PathLike[str]) -> Library:
    """The library in a file, which is read once for as long as it does not change."""
    try:
        status = Path(path).stat()
        return _read(Path(path).resolve(), status.st_mtime_ns, status.st_size)
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a usable Liberty file: {getattr(error, 'strerror', None) or error}") from None


def liberty_text(path: str | PathLike[str]) -> str:
    with Path(path).open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        data = stream.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ValueError(f"it is larger than {_MOST_BYTES >> 30} GiB")
    return data.decode("utf-8-sig", errors="replace")


@lru_cache(maxsize=4)
def _read(path: Path, _modified: int, _size: int) -> Library:
    groups = parse_groups(liberty_text(path)).all("library")
    if len(groups) != 1:
        raise ValueError(f"it must hold one library group, and has {len(groups)}")
    library = _Reader(groups[0]).library()
    if not any(cell.clock and not cell.overrides for cell in library.cells.values()):
        raise ValueError("it has no usable rising-edge D flip-flop without set, reset or enable")
    if not library.gate(lambda a: ~a) or not library.buffers:
        raise ValueError("it needs a usable inverter and buffer, with delay tables")
    if not any(map(library.gate, (lambda a, b: ~(a & b), lambda a, b: ~(a | b), lambda a, b: a & b))):
        raise ValueError("it needs a usable two-input NAND, NOR or AND gate")
    return library


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text!r} is not a finite number")
    return number


def _numbers(text: str, scale: float) -> list[float]:
    numbers = [float(item) * scale for item in items(text)]
    if not math.isfinite(sum(numbers)):
        raise ValueError("a table holds a number that is not finite")
    return numbers


def _next_state(state: Group, data: str) -> tuple[Function, dict[str, Override]]:
    """A flip-flop's next value, and the pins that set or clear it without a clock."""
    following, overrides = Function(data), {}
    for kind in ("clear", "preset"):
        if kind in state.attributes:
            active = parse_function(state.attributes[kind])
            terms = following, active if kind == "preset" else Function("~", (active,))
            following = Function("|" if kind == "preset" else "&", terms)
            for pin in sorted(active.pins):
                overrides[pin] = Override(active=bool(active(dict.fromkeys(active.pins, -1))), value=kind == "preset")
    return following, overrides


class _Reader:
    def __init__(self, group: Group) -> None:
        self.group = group
        self.templates = {each.name: each for each in group.all("lu_table_template", "power_lut_template")}
        self.ns = self._unit("time_unit", "s", "1ns") / 1e-9
        self.pf = self._unit("capacitive_load_unit", "f", "") / 1e-12
        self.nw = self._unit("leakage_power_unit", "w", "1nW") / 1e-9
        self.volts = self._unit("voltage_unit", "v", "1V")

    def _unit(self, name: str, symbol: str, default: str) -> float:
        text = "".join(items(self.group.attributes.get(name, default)))
        if not (match := re.fullmatch(rf"([\d.]+)([munpf]?){symbol}", text.lower())) or not float(match[1]):
            raise ValueError(f"{name} is {f'not understood: {text!r}' if text else 'missing'}")
        return float(match[1]) * _PREFIXES[match[2]]

    def _default(self, kind: str) -> Group | None:
        name = self.group.attributes.get(f"default_{kind}")
        return next((group for group in self.group.all(kind) if group.name == name), None)

    def library(self) -> Library:
        conditions = self._default("operating_conditions")
        volts = (conditions and conditions.attributes.get("voltage")) or self.group.attributes.get("nom_voltage")
        if not volts:
            raise ValueError("nom_voltage is missing")
        cells = []
        for group in self.group.all("cell"):
            try:
                cells.append(self._cell(group))
            except ValueError as error:
                raise ValueError(f"cell {group.name}: {error}") from None
        ordered = sorted(
            filter(None, cells), key=lambda cell: (cell.area, sum(map(cell.capacitance, cell.inputs)), cell.name)
        )
        library = Library(
            name=self.group.name, volts=_number(volts) * self.volts, cells={cell.name: cell for cell in ordered}
        )
        return replace(library, wire=self._wire(wires)) if (wires := self._default("wire_load")) else library

    def _wire(self, group: Group) -> Table:
        listed = _numbers(group.attributes.get("fanout_length", ""), 1)
        lengths = {0.0: 0.0} | dict(zip(listed[::2], listed[1::2], strict=True))
        lengths[max(lengths) + 1] = lengths[max(lengths)] + _number(group.attributes.get("slope", "0"))
        per_length = _number(group.attributes.get("capacitance", "0")) * self.pf
        return Table(sorted(lengths), (0, 1), [[lengths[fanout] * per_length] * 2 for fanout in sorted(lengths)])

    def _cell(self, group: Group) -> Cell | None:
        """None for a cell that ordinary logic should not or cannot be mapped to."""
        supplies = [pin for pin in group.all("pg_pin") if pin.attributes.get("pg_type", "").endswith("power")]
        if any(map(group.is_set, _SPECIAL)) or len(supplies) > 1 or group.all("latch", "statetable", "bus", "bundle"):
            return None
        pins = {name: pin for pin in group.all("pin") for name in items(pin.name)}
        inputs, outputs, both_ways = (
            [name for name, pin in pins.items() if pin.attributes.get("direction") == direction]
            for direction in ("input", "output", "inout")
        )
        plain = all(
            "function" in pins[name].attributes and "three_state" not in pins[name].attributes for name in outputs
        )
        named = all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in (group.name, *inputs, *outputs))
        if both_ways or not (outputs and plain and named) or len(inputs) > _MOST_INPUTS:
            return None
        functions = {name: parse_function(pins[name].attributes["function"]) for name in outputs}
        capacitance = {name: self._capacitance(pins[name]) for name in inputs}
        clock, overrides = None, dict[str, Override]()
        setups: tuple[Table, ...] = ()
        for state in group.all("ff"):
            clock, data = (
                parse_function(state.attributes.get(key, "0")).symbol for key in ("clocked_on", "next_state")
            )
            following, overrides = _next_state(state, data)
            held = [Function(name) for name in items(state.name)[:1]]
            functions = {name: following for name, function in functions.items() if function in held}
            if sorted(inputs) != sorted((clock, data, *overrides)) or len(functions) != 1:
                return None
            if not (setups := self._setups(pins[data])):
                return None
            inputs = [data, *overrides]
        if set().union(*(function.pins for function in functions.values())) != set(inputs):
            return None
        arcs = tuple(arc for name in functions for arc in self._arcs(name, pins[name]) if arc.input in capacitance)
        needed = {(pin, name) for name in functions for pin in ([clock] if clock else functions[name].pins)}
        if not needed <= {(arc.input, arc.output) for arc in arcs}:
            return None
        if "area" not in group.attributes:
            raise ValueError("it has no area")
        limits = [pins[name].attributes.get("max_capacitance") for name in functions]
        return Cell(
            name=group.name,
            area=_number(group.attributes["area"]),
            leakage=self._leakage(group),
            inputs=tuple(inputs),
            outputs=tuple(functions),
            functions=functions,
            edge_capacitance=capacitance,
            max_load=min((_number(limit) * self.pf for limit in limits if limit), default=math.inf),
            arcs=arcs,
            energies=tuple(each for name in (*capacitance, *functions) for each in self._energies(name, pins[name])),
            clock=clock,
            setups=setups,
            overrides=overrides,
        )

    def _capacitance(self, pin: Group) -> tuple[float, float]:
        either = pin.attributes.get("capacitance", self.group.attributes.get("default_input_pin_cap", "0"))
        falling, rising = (_number(pin.attributes.get(f"{edge}_capacitance", either)) * self.pf for edge in _EDGES)
        return falling, rising

    def _leakage(self, cell: Group) -> float:
        by_state = [state.attributes.get("value", "0") for state in cell.all("leakage_power")]
        stated = cell.attributes.get("cell_leakage_power")
        values = [stated] if stated else by_state or [self.group.attributes.get("default_cell_leakage_power", "0")]
        return statistics.fmean(map(_number, values)) * self.nw

    def _setups(self, pin: Group) -> tuple[Table, ...]:
        checks = [timing for timing in pin.all("timing") if timing.attributes.get("timing_type") == "setup_rising"]
        tables = [table for check in checks[:1] for edge in _EDGES for table in check.all(f"{edge}_constraint")]
        return tuple(self._table(table, self.ns) for table in tables) if len(tables) == 2 else ()

    def _arcs(self, output: str, pin: Group) -> Iterator[Arc]:
        for timing, (edge, rises) in product(pin.all("timing"), _EDGES.items()):
            causes = {"positive_unate": [rises], "negative_unate": [not rises]}.get(
                timing.attributes.get("timing_sense", ""), [False, True]
            )
            if timing.attributes.get("timing_type") == "rising_edge":
                causes = [True]
            for delay, slew in zip(timing.all(f"cell_{edge}"), timing.all(f"{edge}_transition"), strict=False):
                tables = self._table(delay, self.ns), self._table(slew, self.ns)
                for source, cause in product(items(timing.attributes.get("related_pin", "")), causes):
                    yield Arc(source, output, cause, rises, *tables)

    def _energies(self, name: str, pin: Group) -> Iterator[InternalEnergy]:
        for power, (edge, rises) in product(pin.all("internal_power"), _EDGES.items()):
            for group in power.all(f"{edge}_power") or power.all("power"):
                table = self._table(group, self.pf * self.volts**2)
                for cause in items(power.attributes.get("related_pin", "")) or [""]:
                    yield InternalEnergy(name, cause or None, rises, table)

    def _table(self, group: Group, scale: float) -> Table:
        if group.name not in self.templates and group.name != "scalar":
            raise ValueError(f"{group.kind} uses the template {group.name!r}, which is not defined")
        given = (self.templates[group.name].attributes if group.name in self.templates else {}) | group.attributes
        values = _numbers(given.get("values", ""), scale)
        # The rows and the columns, each with the distance between its neighbours in `values`.
        axes, stride = [([0.0, 1.0], 0), ([0.0, 1.0], 0)], 1
        for number in (3, 2, 1):
            if variable := given.get(f"variable_{number}"):
                points = _numbers(given.get(f"index_{number}", ""), self.pf if "capacitance" in variable else self.ns)
                if any(low >= high for low, high in pairwise(points)):
                    raise ValueError(f"index_{number} of {group.kind} does not rise")
                # Along any other variable, such as a second output's load, the first point is taken.
                if len(points) > 1 and variable in _ROW_VARIABLES + _COLUMN_VARIABLES:
                    axes[variable in _COLUMN_VARIABLES] = points, stride
                stride *= len(points)
        if len(values) != stride or not values:
            raise ValueError(f"{group.kind} has {len(values)} values, and its indices call for {stride}")
        (rows, down), (columns, across) = axes
        grid = [[values[i * down + j * across] for j in range(len(columns))] for i in range(len(rows))]
        return Table(rows, columns, grid)
