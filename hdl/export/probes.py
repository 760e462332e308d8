# amaranth: UnusedElaboratable=no
"""A lane's probes as plain numbers, for a waveform viewer."""

from collections import Counter, defaultdict

from amaranth import Cat, Const, Elaboratable, Fragment, Module, Signal, Value

from stochadc.hdl.lane import Lane, Probe

from .verilog.modules import ONLY_IF

MACRO = "STOCHADC_PROBES"


class ReadableProbes(Elaboratable):
    """For simulation only: the counts that travel in carry-save form, as one plain number for each level or bank."""

    def __init__(self, lane: Lane) -> None:
        self._probes = [probe for probe in lane.probes if probe.layout != probe.layout.binary(len(probe.signal))]

    def elaborate(self, platform: object) -> Fragment:
        m = Module()
        for probe in self._probes:
            for channel in range(probe.layout.channels):
                total = _number(probe, channel)
                name = f"probe_{probe.stage}_{'bank' * probe.bank_order}{channel}"
                m.d.comb += Signal(len(total), name=name).eq(total)
        fragment = Fragment.get(m, platform)
        fragment.attrs[ONLY_IF] = MACRO
        return fragment


def _number(probe: Probe, channel: int) -> Value:
    layout, rows, heights = probe.layout, defaultdict[int, dict[int, Value]](dict), Counter[int]()
    for k, column in enumerate(layout.columns):
        rows[heights[column]][column] = probe.signal[k * layout.channels + channel]
        heights[column] += 1
    width = max(1, layout.offset + sum(1 << column for column in layout.columns)).bit_length()
    terms: list[Value] = [Cat(row.get(column, Const(0, 1)) for column in range(width)) for row in rows.values()]
    terms += [Const(layout.offset % (1 << width), width)] * bool(layout.offset or not terms)
    # In pairs, since there may be thousands of rows.
    while len(terms) > 1:
        terms = [(a + b)[:width] for a, b in zip(terms[::2], terms[1::2], strict=False)] + terms[len(terms) & ~1 :]
    return terms[0]


def add_readable_probes(fragment: Fragment) -> None:
    """Give every lane within an elaborated design a submodule `probes`."""
    for child, _, _ in fragment.subfragments:
        add_readable_probes(child)
    for lane in fragment.origins or ():
        if isinstance(lane, Lane):
            fragment.add_subfragment(Fragment.get(ReadableProbes(lane), None), "probes")
