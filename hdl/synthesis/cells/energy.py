"""Energy from the toggles of a zero-delay run of the netlist, priced by the library's tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from stochadc.hdl.logic.liberty.cells import Cell
from stochadc.model.arrays import Bools

from .netlist import HIGH, Instance, Netlist
from .timer import Timer

# Bit `k` of a net's row is its value in run `k`.
Values = NDArray[np.uint64]
RUNS = 256


def simulate(netlist: Netlist, inputs: Mapping[str, Bools]) -> Iterator[Values]:
    """Every net's settled values in each clock of `RUNS` separate runs, which start with all flip-flops low.

    `inputs` are `[clocks, runs, bits]`, or broadcast to that. A port that is left out stays low.
    """
    depths: dict[int, int] = defaultdict(int)
    alike: dict[tuple[int, str, tuple[str, ...]], list[Instance]] = defaultdict(list)
    for instance in netlist.in_order():
        depth = 0 if instance.cell.clock else 1 + max((depths[net] for net in instance.inputs), default=0)
        depths |= dict.fromkeys(instance.outputs, depth)
        alike[depth, instance.cell.name, instance.cell.inputs + instance.cell.outputs].append(instance)
    batches = [
        (batch[0].cell, np.array([each.inputs for each in batch], int).T, np.array([each.outputs for each in batch]).T)
        for _, batch in sorted(alike.items())
    ]
    values = np.zeros((netlist.nets, RUNS // 64), np.uint64)
    values[HIGH] = ~values[HIGH]
    for clock in range(max(map(len, inputs.values()))):
        before, values = values, values.copy()
        for port, bits in inputs.items():
            now = np.broadcast_to(bits[clock % len(bits)], (RUNS, len(netlist.inputs[port])))
            values[netlist.inputs[port]] = np.packbits(now.T.copy(), axis=1, bitorder="little").view(np.uint64)
        for cell, sources, results in batches:
            pins = dict(zip(cell.inputs, (before if cell.clock else values)[sources], strict=True))
            for pin, nets in zip(cell.outputs, results, strict=True):
                values[nets] = cell.functions[pin](pins, values[HIGH])
        yield values


def energy_by_box(timer: Timer, history: list[Values]) -> Counter[str]:
    """The mean pJ a clock over consecutive clocks of `simulate`.

    Each toggle of a net costs `C V² / 2`, and the internal energy of every pin on it at the transition time and the
    load that `timer` found. A clock pin toggles twice a clock, and leakage runs for the timer's period.
    """
    library, energies = timer.library, Counter[str]()
    toggles = np.hstack([np.bitwise_xor(*pair) for pair in pairwise(history)])
    rates = (np.bitwise_count(toggles).mean(axis=1) / 64).tolist()
    for instance in timer.netlist.instances:
        cell = instance.cell
        total = cell.leakage * timer.period * 1e-6  # nW × ns, in pJ
        slews = {pin: fmean(timer.waves[net][1]) for pin, net in zip(cell.inputs, instance.inputs, strict=True)}
        moves = {pin: rates[net] for pin, net in zip(cell.inputs, instance.inputs, strict=True)}
        if cell.clock:
            slews[cell.clock], moves[cell.clock] = library.typical_slew, 2
        for pin, rate in moves.items():
            charge = fmean(cell.edge_capacitance[pin]) * library.volts**2 / 2
            total += rate * (charge + _internal(cell, pin, None, slews[pin], 0))
        for pin, net in zip(cell.outputs, instance.outputs, strict=True):
            # An output's toggles are shared out among the inputs by how often each moved with it.
            together = np.bitwise_count(toggles[instance.inputs] & toggles[net]).sum(axis=1).tolist()
            causes = {cell.clock: 1} if cell.clock else dict(zip(cell.inputs, together, strict=True))
            if rates[net]:
                load = fmean(timer.loads[net])
                inside = fmean([_internal(cell, pin, cause, slews[cause], load) for cause in causes], causes.values())
                outside = timer.load_of([(0, 0)] * len(timer.sinks[net]), port=net in timer.ports)[0]
                total += rates[net] * (inside + outside * library.volts**2 / 2)
        energies[instance.box] += total  # type: ignore[assignment]
    return energies


def _internal(cell: Cell, pin: str, cause: str | None, slew: float, load: float) -> float:
    """The mean over both edges, and over the states that the library tells apart."""
    tables = [each for each in cell.energies if each.pin == pin and (cause is None or each.cause in (cause, None))]
    by_edge = ([each.energy(slew, load) for each in tables if each.rises == rises] for rises in (False, True))
    return sum(fmean(values) for values in by_edge if values) / 2
