"""Each box of the datapath, and the whole core, equals its plainly written twin."""

from amaranth import Array, Cat, Const, Mux, Value

from stochadc.hdl.banking import Banking
from stochadc.hdl.banks import Banks
from stochadc.hdl.calibration.mask import LoadableMask
from stochadc.hdl.coarse import Coarse
from stochadc.hdl.core import Core
from stochadc.hdl.counts import Counts
from stochadc.hdl.logic.delay import delayed
from stochadc.hdl.logic.fabric import Fabric
from stochadc.hdl.logic.heap import Layout
from stochadc.hdl.sorted_votes import SortedVotes
from stochadc.hdl.votes import Votes
from stochadc.hdl.window import Window
from stochadc.model.compiler import PlanLike

from .claim import Claim, Fault, implies
from .plain_core import named, plain_banks, plain_entry, plain_first, plain_index, plain_sum, plain_window

_ANY_REGISTER = r"\w+"
# Wrong only when every input is zero, which random inputs would hardly meet.
_RARELY = "{0} ^ ({0} == 0)"


def _numbers(claim: Claim, layout: Layout, bits: Value) -> list[Value]:
    planes = [bits.word_select(k, layout.channels) for k in range(len(layout.columns))]
    sums = (
        plain_sum(plane[channel].shift_left(column) for plane, column in zip(planes, layout.columns, strict=True))
        for channel in range(layout.channels)
    )
    return [named(claim.m, total + layout.offset) for total in sums]


def _equal_later(claim: Claim, actual: Value, expected: Value, latency: int, given: Value | None = None) -> Value:
    due = delayed(claim.m, "due", Const(1) if given is None else given, latency)
    later = delayed(claim.m, "expected", expected, latency)
    return implies(due, actual == (later.as_signed() if expected.shape().signed else later))


def counts_are_sums(fabric: Fabric, *, levels: int, redundancy: int, selected: int, wait: int = 2) -> Claim:
    dut = Counts(fabric, levels=levels, redundancy=redundancy, selected=selected, wait=wait)
    claim = Claim(clocks=dut.latency + 2, faults=[Fault("dut", _ANY_REGISTER, _RARELY)])
    claim.m.submodules.dut = dut
    claim.drive(dut, "i_bits")
    counts = enumerate(_numbers(claim, dut.layout, dut.o_counts))
    return claim.state(
        [
            _equal_later(claim, count, plain_sum(dut.i_bits.word_select(i, redundancy)), dut.latency)
            for i, count in counts
        ]
    )


def coarse_is_a_sum(fabric: Fabric, *, levels: int) -> Claim:
    dut = Coarse(fabric, levels=levels)
    claim = Claim(clocks=dut.latency + 2, faults=[Fault("dut", _ANY_REGISTER, _RARELY)])
    claim.m.submodules.dut = dut
    claim.drive(dut, "i_bits")
    return claim.state([_equal_later(claim, dut.o_coarse, plain_sum(dut.i_bits), dut.latency)])


def votes_select_live_levels(
    fabric: Fabric, *, steps: int, window: int, redundancy: int, voters: int, stride: int = 1
) -> Claim:
    """For any votes, in order or not. It needs no counting, so it is quick at any size."""
    votes = Votes(fabric, levels=-(-steps // stride), voters=voters)
    dut = Banks(fabric, levels=steps + window, window=window, size=redundancy, stride=stride, start=votes.end)
    latency = votes.latency + dut.latency
    claim = Claim(clocks=latency + 2, faults=[Fault("dut", _ANY_REGISTER)])
    m, bits = claim.m, claim.free("bits", len(dut.i_bits))
    m.submodules.dut, m.submodules.votes = dut, votes
    claim.drive(votes, "i_bits")
    m.d.comb += [dut.i_steps.eq(votes.o_votes), dut.i_bits.eq(delayed(m, "bits", bits, votes.latency))]
    majorities = [plain_sum(votes.i_bits.word_select(step // stride, voters)) > voters // 2 for step in range(steps)]
    levels = [bits.word_select(level, redundancy) for level in range(steps + window)]
    return claim.state([_equal_later(claim, dut.o_bits, Cat(plain_banks(m, levels, majorities)), latency)])


def sorted_votes_are_steps(fabric: Fabric, *, levels: int, window: int) -> Claim:
    dut = SortedVotes(fabric, levels=levels, window=window)
    claim = Claim(clocks=dut.latency + 2, faults=[Fault("dut", r"order\w+_q\d+|o_steps")])
    claim.m.submodules.dut = dut
    claim.drive(dut, "i_votes")
    first = plain_first(claim.m, named(claim.m, plain_sum(dut.i_votes)), levels, window)
    steps = Cat(first > step for step in range(levels - window))
    return claim.state([_equal_later(claim, dut.o_steps, steps, dut.latency)])


def window_is_indexing(fabric: Fabric, banking: Banking, *, redundancy: int) -> Claim:
    levels, window, width = banking.levels, banking.window, redundancy.bit_length()
    layout = Layout(tuple(range(width)), window if banking.fold else levels)
    dut = Window(fabric, banking, layout, redundancy=redundancy)
    claim = Claim(
        clocks=dut.latency + 3, faults=[Fault("dut", r"step\w+_q\d+|o_window"), Fault("dut", r"first\w*_q\d+|o_first")]
    )
    # The solver chooses everything a clock before Q is due, which is when a rough Q comes.
    m, counts = claim.m, claim.free("counts", layout.width)
    rough_layout = banking.rough or Layout.binary(len(dut.i_coarse))
    rough = claim.free("rough", rough_layout.width)
    coarse = delayed(m, "coarse", _numbers(claim, rough_layout, rough)[0])
    possible = delayed(m, "chosen", Const(1)) & (coarse <= levels)
    m.submodules.dut = dut
    m.d.comb += [dut.i_rough.eq(rough), dut.i_coarse.eq(coarse)]
    m.d.comb += dut.i_counts.eq(delayed(m, "counts", counts, banking.lead(fabric) + 1))
    first = plain_first(m, dut.i_coarse, levels, window)
    numbers = _numbers(claim, layout, delayed(m, "counts_due", counts))
    expected = plain_window(m, numbers, first, levels=levels, window=window, fold_of=banking.fold * redundancy)
    if not banking.in_order:
        turned = (Array(expected[(bank - f) % window] for f in range(banking.positions)) for bank in range(window))
        expected = [named(m, Value.cast(choices[first])) for choices in turned]
    pairs = zip([dut.o_first, *_numbers(claim, dut.layout, dut.o_window)], [first, *expected], strict=True)
    return claim.state([_equal_later(claim, *pair, dut.latency, possible) for pair in pairs])


def outputs_are(core: Core, valid: Value, entries: list[Value]) -> list[Value]:
    return [
        core.o_valid == valid,
        core.o_code == Mux(valid, Cat(entry[:-1] for entry in entries), 0),
        core.o_clipped == Mux(valid, Cat(entry[-1] for entry in entries), 0),
    ]


def core_is_plain(source: PlanLike) -> Claim:
    """Also under any pattern of gaps and resets. A table port may do anything but commit, and its RAM hold anything."""
    core = Core(source)
    plan, calibration = core.plan, core.plan.spec.backend.calibration
    faults = [Fault("dut__lane0__weighted_sum", r"sum\w*_q\d+|o_index"), Fault("dut", "in_flight", "{} | in_flight")]
    if plan.spec.backend.has_loadable_table:
        faults.append(Fault("__loader", "loaded", "{} | whole"))
    clocks = 2 * core.latency + (core.switch_latency + plan.comparators if plan.spec.backend.has_loadable_table else 0)
    # An on-chip calibrator has idle states that induction cannot tell from unreachable ones.
    claim = Claim(clocks=clocks, faults=faults, bounded=calibration == "on-chip")
    m = claim.m
    m.submodules.dut = core
    claim.drive(core, "i_valid", "i_bits")
    # A mask meets the bits after the input registers.
    mask = core.calibration.o_mask if isinstance(core.calibration, LoadableMask) else None
    stages = 0 if mask is None else plan.spec.backend.input_stages
    bits = delayed(m, "bits", core.i_bits, stages)
    indices = (plain_index(m, plan, bits.word_select(lane, plan.comparators), mask) for lane in range(plan.lanes))
    entries = [delayed(m, "entry", plain_entry(m, plan, *index), core.latency - stages) for index in indices]
    holds = outputs_are(core, delayed(m, "valid", core.i_valid, core.latency), entries)
    if plan.spec.backend.has_loadable_table:
        claim.drive(core, "i_table_start", "i_table_write", "i_table_entry")
        holds.append(~core.o_table_loaded)
    return claim.state(holds)


def valid_keeps_latency(source: PlanLike) -> Claim:
    """Needs no arithmetic, so it is quick at any size."""
    core = Core(source)
    claim = Claim(clocks=core.latency + 2, faults=[Fault("dut", "o_valid", "in_flight[0]")])
    claim.m.submodules.dut = core
    claim.drive(core, "i_valid", "i_bits")
    valid = delayed(claim.m, "valid", core.i_valid, core.latency)
    return claim.state([core.o_valid == valid])
