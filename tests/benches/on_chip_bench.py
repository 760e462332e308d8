"""The cocotb bench of on-chip calibration. `CalibratedDriver` does the comparing."""

from functools import cache
from typing import Any

import cocotb
import numpy as np
from benches.calibrated_driver import CalibratedDriver, Sample, samples_of
from benches.core_benches import bench_spec

from stochadc.hdl.core import Core
from stochadc.model.arrays import Floats
from stochadc.model.chip import Chip
from stochadc.model.run_rules import PERIODS, RunRules, RunStatus, ramp_codes
from stochadc.model.table_port import table_entries


@cache
def _core() -> Core:
    return Core(bench_spec())


class _Lab:
    """A noisy chip, and a generator whose ramp overdrives it by `overdrive` of the range at each end."""

    def __init__(self, dut: Any, overdrive: float = 0.6) -> None:
        self.core, self.rng = _core(), np.random.default_rng(1)
        self.plan, ladder = self.core.plan, self.core.plan.ladder
        self.driver, self.rules = CalibratedDriver(dut, self.core), RunRules.of(self.plan)
        thresholds = np.sort(Chip.draw(self.plan, 1).thresholds, axis=None)
        # More noise than this could carry a small array's index from the low zone to the high one.
        noise = min(ladder.span / 50, (thresholds[self.rules.high - 1] - thresholds[self.rules.low]) / 10)
        self.chip = Chip.draw(self.plan, 1, noise=noise)
        self.ends = ladder.low - overdrive * ladder.span, ladder.high + overdrive * ladder.span
        inside = np.mean(
            [sample.indices[0] in self.rules.inside for sample in self.samples(np.linspace(*self.ends, 999))]
        )
        self.period = 1.2 * 2**self.rules.period_bits / float(inside)
        self.stated = dict(zip(("i_ramp_low", "i_ramp_span"), ramp_codes(self.plan, *self.ends), strict=True))
        self.integration_clocks = self.core.integration_clocks

    def samples(self, volts: Floats) -> list[Sample]:
        """Only lane 0 gets these volts, so a core that listened to another lane would learn something else."""
        lanes = self.rng.uniform(*self.ends, (len(volts), self.plan.lanes))
        lanes[:, 0] = volts
        return samples_of(self.core, self.chip.sample(lanes))

    def sweeps(self, shape: str, periods: float = PERIODS + 1.2) -> list[Sample]:
        phase = (self.rng.random() + np.arange(int(periods * self.period)) / self.period) % 1
        height = {"rising": phase, "falling": 1 - phase, "triangle": np.abs(2 * phase - 1), "curved": phase**2.5}[shape]
        return self.samples(self.ends[0] + (self.ends[1] - self.ends[0]) * height)

    async def start(self, **ramp: int) -> None:
        await self.driver.clock(i_run_start=1, **ramp)

    async def play(self, samples: list[Sample], *, gaps: float = 0.0, **inputs: int) -> None:
        for sample in samples:
            while self.rng.random() < gaps:
                await self.driver.clock(**inputs)
            await self.driver.clock(sample, **inputs)

    async def finish(self, expected: RunStatus) -> None:
        """Keep samples flowing until the run ends, then read the table in force and the histogram back."""
        for sample in self.sweeps("triangle", self.integration_clocks / self.period):
            if self.driver.status != RunStatus.RUNNING:
                break
            await self.driver.clock(sample)
        assert self.driver.status == expected, f"the run is {self.driver.status.name}, expected {expected.name}"
        for index in range(2 ** len(self.core.i_table_index)):
            await self.driver.clock(i_table_read=1, i_table_index=index, i_bin_read=1, i_bin_index=index)
        for _ in range(max(self.core.read_latency, self.core.bin_latency)):
            await self.driver.clock()

    async def listen(self, **settings: int) -> None:
        """Start a run, and wait until it heeds samples."""
        await self.start(**settings)
        await self.play(self.sweeps("rising", 1)[:1] * (self.core.listen_latency - 1))

    async def write(self, entries: int, *, start: bool = True) -> None:
        await self.driver.clock(i_table_start=start)
        for entry in self.rng.integers(2 << self.plan.code_bits, size=entries).tolist():
            await self.driver.clock(i_table_write=1, i_table_entry=entry, i_table_commit=0)

    async def commit(self) -> None:
        await self.driver.clock(i_table_commit=1)
        for _ in range(self.core.switch_latency):
            await self.driver.clock()


async def _started(dut: Any, overdrive: float = 0.6) -> _Lab:
    lab = _Lab(dut, overdrive)
    await lab.driver.reset()
    return lab


@cocotb.test()
async def learns_from_a_triangle_of_stated_ends(dut: Any) -> None:
    lab = await _started(dut, overdrive=0.1)
    await lab.listen(**lab.stated)
    await lab.play(lab.sweeps("triangle"))
    await lab.finish(RunStatus.DONE)
    assert lab.driver.switches == 1 and (lab.driver.table != table_entries(lab.plan)).any()


@cocotb.test()
async def learns_again_from_overdriven_ramps_whatever_the_host_does(dut: Any) -> None:
    lab = await _started(dut)
    for shape, ramp in (("falling", {}), ("rising", lab.stated)):
        await lab.listen(**ramp)
        await lab.write(lab.plan.comparators + 1)
        await lab.commit()
        await lab.play(lab.sweeps(shape, PERIODS + 1.2)[:-20], gaps=0.1, i_ramp_span=1)
        await lab.driver.clock(i_run_start=lab.driver.status == RunStatus.RUNNING)
        await lab.finish(RunStatus.DONE)
    assert lab.driver.switches == 2


@cocotb.test()
async def an_unfit_ramp_leaves_the_old_table(dut: Any) -> None:
    lab = await _started(dut)
    await lab.write(lab.plan.comparators + 1)
    await lab.commit()
    inside = [sample for sample in lab.sweeps("rising") if sample.indices[0] < lab.rules.inside.stop]
    await lab.listen()
    await lab.play(inside * 2)
    await lab.finish(RunStatus.NOT_COVERED)
    lab.period /= 2
    await lab.listen(**lab.stated)
    await lab.play(lab.sweeps("triangle", 3))
    await lab.finish(RunStatus.TOO_FAST)
    assert lab.driver.switches == 1


@cocotb.test()
async def a_table_that_offsets_cannot_explain_is_refused_unless_trusted(dut: Any) -> None:
    lab = await _started(dut, overdrive=0.1)
    moved = lab.stated | {"i_ramp_low": lab.stated["i_ramp_low"] + lab.plan.max_code // 3}
    lab.period *= 1.5
    for shape, settings, status in (
        ("curved", lab.stated, RunStatus.REFUSED),
        ("rising", moved, RunStatus.REFUSED),
        ("rising", moved | {"i_run_trust": 1}, RunStatus.DONE),
    ):
        await lab.listen(**settings)
        await lab.play(lab.sweeps(shape))
        await lab.driver.clock(i_table_revert=1)
        await lab.finish(status)
        assert lab.driver.bins.any()
    await lab.listen(i_ramp_span=lab.rules.refused_span, i_run_trust=1)
    await lab.finish(RunStatus.REFUSED)
    assert lab.driver.switches == 1


@cocotb.test()
async def counts_exactly_the_hits_that_it_is_asked_for(dut: Any) -> None:
    lab = await _started(dut)
    hits, samples = lab.rules.fewest_hits, lab.sweeps("rising", 1)
    shuffled = [samples[place] for _ in range(9) for place in lab.rng.permutation(len(samples))]
    inside = [sample for sample in shuffled if sample.indices[0] in lab.rules.inside]
    below, above = (pick(samples, key=lambda sample: sample.indices[0]) for pick in (min, max))
    for settings, played, status in (
        ({"i_run_hits": hits + 5, **lab.stated}, shuffled, RunStatus.DONE),
        ({"i_run_hits": hits}, [below, *inside[: hits - 1], above, *inside[:1]], RunStatus.DONE),
        ({"i_run_hits": hits}, [below, *inside[:hits], above], RunStatus.NOT_COVERED),
        ({"i_run_hits": hits - 1}, [], RunStatus.TOO_FAST),
    ):
        await lab.listen(**settings)
        await lab.play(played)
        await lab.finish(status)
    assert lab.driver.switches == 2


@cocotb.test()
async def gathers_any_signal_and_keeps_the_table(dut: Any) -> None:
    lab = await _started(dut)
    samples = lab.samples(lab.rng.uniform(*lab.ends, 300))
    for hits in (1, 2, 200, 77):
        await lab.driver.clock(
            i_run_start=1, i_run_gather=1, i_run_hits=hits, i_bin_read=1, i_bin_index=lab.plan.comparators
        )
        await lab.play(samples, gaps=0.2 * (hits == 77), i_bin_read=1, i_bin_index=hits % 5)
        await lab.finish(RunStatus.DONE)
        assert lab.driver.bins.sum() == hits
    await lab.listen(i_run_gather=1)
    await lab.play(lab.sweeps("triangle"))
    await lab.finish(RunStatus.DONE)
    assert lab.driver.bins[-1] and not lab.driver.switches


@cocotb.test()
async def an_abort_or_a_reset_in_any_phase_leaves_no_trace(dut: Any) -> None:
    lab = await _started(dut, overdrive=0.1)
    entries, samples = lab.plan.comparators + 1, lab.sweeps("rising", PERIODS + 1.5 + 300 / lab.period)
    await lab.write(entries)
    await lab.commit()
    for clocks in (0, 1, entries // 2, *range(entries, entries + 9), int(3 * lab.period), len(samples)):
        await lab.write(entries)
        await lab.start(**lab.stated)
        await lab.play(samples[:clocks])
        await lab.driver.clock(i_run_abort=1)
        await lab.commit()
        assert lab.driver.status == RunStatus.ABORTED
    # The last run was stopped among its writes, and no number of further ones may complete its load.
    for _ in range(entries):
        await lab.write(1, start=False)
        await lab.driver.clock(i_table_commit=1)
    await lab.finish(RunStatus.ABORTED)
    assert lab.driver.switches == 1
    await lab.start(**lab.stated)
    await lab.play(samples)
    await lab.driver.reset()
    await lab.finish(RunStatus.IDLE)


@cocotb.test()
async def a_restart_straight_after_the_latest_abort_forgets_the_histogram(dut: Any) -> None:
    lab = await _started(dut, overdrive=0.1)
    samples = lab.sweeps("rising", PERIODS + 3 + lab.integration_clocks / lab.period)
    await lab.listen(**lab.stated)
    clocks = 0
    while lab.driver.status == RunStatus.RUNNING:
        await lab.driver.clock(samples[clocks])
        clocks += 1
    await lab.listen(**lab.stated)
    # The run commits `switch_latency` clocks before the switch, and its status follows that by one.
    await lab.play(samples[: clocks - lab.core.switch_latency - 2])
    await lab.driver.clock(i_run_abort=1)
    await lab.listen(**lab.stated)
    await lab.play(lab.sweeps("triangle"))
    await lab.finish(RunStatus.DONE)
    assert lab.driver.switches == 2


@cocotb.test()
async def counters_stop_at_their_limits(dut: Any) -> None:
    lab = await _started(dut)
    by_index = {sample.indices[0]: sample for sample in lab.sweeps("rising", 3)}
    bottom, top = by_index[min(by_index)], by_index[max(by_index)]
    middle = next(sample for index, sample in by_index.items() if lab.rules.low < index < lab.rules.high)
    shortest, most = 1 << lab.rules.period_bits, (1 << lab.rules.count_bits) - 1
    longest = most - 2 * PERIODS - (PERIODS - 1) * shortest
    for stay, verdict in (
        (shortest - 1, RunStatus.TOO_FAST),
        (longest + 1, RunStatus.TOO_SLOW),
        (longest, RunStatus.DONE),
    ):
        await lab.start(**lab.stated, i_run_trust=1)
        await lab.play([bottom] * (lab.core.listen_latency + 1) + [top])
        for clocks in [shortest] * (PERIODS - 1) + [stay]:
            await lab.driver.clock(bottom)
            await lab.driver.dwell(middle, clocks)
            await lab.driver.clock(top)
        await lab.finish(verdict)
    assert lab.driver.switches == 1
