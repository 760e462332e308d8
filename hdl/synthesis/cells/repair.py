"""Meeting the clock by swapping a cell's pins, changing its size and adding buffers, the cheapest gains first."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

from stochadc.hdl.logic.liberty.cells import Cell

from .netlist import HIGH, LOW, Instance
from .timer import Pair, Sink, Timer, Wave, margin, pin_load

# What a change must gain in each pass, in typical transition times for the area of an inverter. The first is free.
_PRICES = (math.inf, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 64, 1 / 256, *[0] * 8)
# A slower edge delays the next cell by about this share of the difference.
_SLEW_COST = 0.25
# A pass leaves alone what has this share of the period more slack than the worst path.
_FOCUS = 0.15
_BUFFER_SIZES = 4  # how many of the library's are tried
_MOST_LOAD = 32  # on any net, in typical loads

Change = tuple[float, float, Callable[[], None]]  # the time gained, the area added, and how to make it


def repair(timer: Timer) -> float:
    """Change the timer's netlist until it meets the period or stops gaining, and return the worst slack."""
    repairer = _Repairer(timer)
    repairer.relieve_overloads()
    worst, library = timer.update(), timer.library
    for price in _PRICES:
        if worst >= 0:
            break
        limit, changed = min(0, worst + _FOCUS * timer.period), False
        for instance in timer.order:
            timer.advance(instance.outputs)
            if min(map(timer.slack, instance.outputs)) < limit:
                changed |= repairer.improve(instance, price * library.typical_slew / library.inverter.area)
        if changed:
            worst = timer.update()
        elif not price:
            break
    return worst


class _Repairer:
    def __init__(self, timer: Timer) -> None:
        self.timer, self.library = timer, timer.library
        self._variants = cache(self._find_variants)
        self._reordered = cache(
            lambda name, inputs, outputs: replace(self.library.cells[name], inputs=inputs, outputs=outputs)
        )
        # The buffers worth their area: each is faster under a heavy load than all the smaller ones.
        delay = partial(Cell.delay, slew=self.library.typical_slew, load=8 * self.library.typical_load)
        self.buffers: list[Cell] = []
        for cell in sorted(self.library.buffers, key=lambda cell: (cell.area, delay(cell))):
            if not self.buffers or delay(cell) < delay(self.buffers[-1]):
                self.buffers.append(cell)
        del self.buffers[_BUFFER_SIZES:]

    def relieve_overloads(self) -> None:
        """Give each net that has more load than its driver allows a stronger driver, or else a tree of buffers."""
        timer, pending = self.timer, list(self.timer.sinks)
        most = min(_MOST_LOAD * self.library.typical_load, self.buffers[-1].max_load)
        timer.weigh(pending)
        while pending:
            net = pending.pop()
            driver, load, sinks = timer.drivers.get(net), max(timer.loads[net]), timer.sinks[net]
            if load <= min(most, driver.cell.max_load if driver else most) or len(sinks) < 2 or net in (LOW, HIGH):
                continue
            sizes = [cell for cell in self._variants(driver.cell) if load <= min(most, cell.max_load)] if driver else []
            if driver and sizes and sizes[0].area <= driver.cell.area + self.buffers[0].area:
                self._replace(driver, sizes[0])
                pending += driver.inputs
            else:
                # Buffers are kept well inside the limits, so that their edges are quick.
                count = min(math.ceil(2 * load / most), len(sinks) // 2)
                able = (cell for cell in self.buffers if cell.max_load >= 1.5 * load / count)
                self._add_buffers(net, next(able, self.buffers[-1]), _split(sinks, count))
                pending.append(net)

    def improve(self, instance: Instance, price: float) -> bool:
        """Make the change to a cell or its outputs that is best at this price in ns a µm², if any is worth it."""
        changes = [*self._replacements(instance)]
        if price < math.inf:
            changes += [change for net in instance.outputs for change in self._bufferings(net)]
        least = self.library.typical_slew / 1000
        worth = [(gain - (price * area if area > 0 else 0), -area, make) for gain, area, make in changes]
        best = max(worth, key=lambda change: change[:2], default=None)
        if best is None or best[0] < least:
            return False
        best[2]()
        return True

    def _lateness(self, net: int, wave: Wave, sinks: Sequence[Sink]) -> float:
        """The sum of the squares of the time by which a net's sinks would be late if the net did this."""
        (times, slews), before = wave, self.timer.waves[net][1]
        arrival = times[0] + _SLEW_COST * (slews[0] - before[0]), times[1] + _SLEW_COST * (slews[1] - before[1])
        return sum(min(0, margin(self.timer.required[sink], arrival)) ** 2 for sink in sinks)

    def _find_variants(self, cell: Cell) -> list[Cell]:
        """The cell's other sizes, and itself with two pins swapped where that changes nothing."""
        if cell.clock:
            return [other for other in self.library.cells.values() if other.clock and _alike(other, cell)]
        truth, variants = cell.truth(cell.inputs), []
        for first, second in combinations(range(len(cell.inputs)), 2):
            pins = list(cell.inputs)
            pins[first], pins[second] = pins[second], pins[first]
            if cell.truth(pins) == truth:
                variants.append(self._reordered(cell.name, tuple(pins), cell.outputs))
        sizes = self.library.with_truth(truth, len(cell.inputs))
        return variants + [
            self._reordered(size.name, size.inputs, size.outputs) for size in sizes if size.name != cell.name
        ]

    def _replacements(self, instance: Instance) -> Iterator[Change]:
        timer, present = self.timer, instance.cell

        def lateness(cell: Cell) -> float:
            instance.cell, total, waves = cell, 0.0, []
            for net in instance.inputs:
                sinks = timer.sinks[net]
                waves.append(
                    timer.driven(net, timer.load_of([pin_load(*sink) for sink in sinks], port=net in timer.ports))
                )
                total += self._lateness(
                    net, waves[-1], [sink for sink in sinks if sink[0] is not instance or cell.clock]
                )
            for output, net in enumerate(instance.outputs):
                total += self._lateness(net, timer.wave(cell, waves, output, timer.loads[net]), timer.sinks[net])
            instance.cell = present
            return math.sqrt(total)

        before, heaviest = lateness(present), max(max(timer.loads[net]) for net in instance.outputs)
        for cell in self._variants(present):
            if cell.max_load >= heaviest:
                yield before - lateness(cell), cell.area - present.area, partial(self._replace, instance, cell)

    def _replace(self, instance: Instance, cell: Cell) -> None:
        instance.cell = cell
        self.timer.weigh(instance.inputs)
        self.timer.advance([*instance.inputs, *instance.outputs])

    def _bufferings(self, net: int) -> Iterator[Change]:
        """The most urgent few sinks stay on the net, and the others share some buffers."""
        timer, wave = self.timer, self.timer.waves[net]
        sinks = sorted(timer.sinks[net], key=lambda sink: margin(timer.required[sink], wave[0]))
        before = math.sqrt(self._lateness(net, wave, sinks))
        for direct in (count for count in (0, 1, 2, 4, 8) if count < len(sinks)):
            for count in (count for count in (1, 2, 4, 8) if count == 1 or 3 * count <= len(sinks) - direct):
                groups = _split(sinks[direct:], count)
                loads = [timer.load_of([pin_load(*sink) for sink in group]) for group in groups]
                for buffer in (buffer for buffer in self.buffers if buffer.max_load >= max(map(max, loads))):
                    pins: list[Pair] = [pin_load(*sink) for sink in sinks[:direct]]
                    pins += [buffer.edge_capacitance[buffer.inputs[0]]] * count
                    source = timer.driven(net, timer.load_of(pins, port=net in timer.ports))
                    after = self._lateness(net, source, sinks[:direct])
                    for group, load in zip(groups, loads, strict=True):
                        after += self._lateness(net, timer.wave(buffer, [source], 0, load), group)
                    yield (
                        before - math.sqrt(after),
                        count * buffer.area,
                        partial(self._add_buffers, net, buffer, groups),
                    )

    def _add_buffers(self, net: int, cell: Cell, groups: list[Sequence[Sink]]) -> None:
        timer, moved = self.timer, {sink for group in groups for sink in group}
        timer.sinks[net] = [sink for sink in timer.sinks[net] if sink not in moved]
        nets = [net]
        for group in groups:
            nets.append(copy := timer.netlist.new_net())
            box = group[0][0].box
            timer.drivers[copy] = buffer = Instance(f"{box}_buffer{copy}", box, cell, [net], [copy])
            timer.netlist.instances.append(buffer)
            timer.sinks[net].append((buffer, 0))
            timer.sinks[copy] = list(group)
            # The next update finds when it is really due.
            timer.required[buffer, 0] = math.inf, math.inf
            for instance, index in group:
                instance.inputs[index] = copy
        timer.weigh(nets)
        timer.advance(nets)


def _alike(first: Cell, second: Cell) -> bool:
    return [*first.overrides.values()] == [*second.overrides.values()]


def _split(sinks: Sequence[Sink], count: int) -> list[Sequence[Sink]]:
    return [sinks[len(sinks) * part // count : len(sinks) * (part + 1) // count] for part in range(count)]
