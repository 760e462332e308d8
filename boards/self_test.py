"""The board's built-in comparators through its core, against the golden model."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from stochadc.model import golden
from stochadc.model.errors import CheckError
from stochadc.model.plan import Plan

from .client import BoardClient, Progress
from .emulation import Burst
from .protocol import PHASE_BITS, SignalSource, takes_uploads

_SINE_SAMPLES = 256
# A step of this share of the period lands far from the last input, and from all before it.
_GOLDEN_SECTION = 0.382


@dataclass(frozen=True, kw_only=True)
class SelfTest:
    """A self-test that passed. One that does not raises `CheckError`."""

    samples: int
    distinct_codes: int
    clipped: int
    mhz: float | None  # None on a simulated board
    seed: int
    table: str  # "built-in" or "uploaded"

    def figures(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> str:
        where = f"at {self.mhz:g} MS/s" if self.mhz else "of the simulated board"
        return (
            f"passed: {self.samples} samples {where} equal the golden model "
            f"({self.distinct_codes} distinct codes, {self.clipped} clipped, {self.table} table)"
        )


def self_test(board: BoardClient, *, progress: Progress | None = None) -> SelfTest:
    """Every input of the built-in DAC once, in an order that jumps about the range each clock, and then a sine."""
    emulation, identity = board.emulation, board.identify()
    plan = _plan_in_force(board, uploaded=bool(identity.uploaded))
    inputs = 1 << emulation.input_bits
    step = (round(_GOLDEN_SECTION * inputs) | 1) << (PHASE_BITS - emulation.input_bits)
    bursts = [Burst(SignalSource.RAMP, inputs, step=step), Burst(SignalSource.SINE, _SINE_SAMPLES, step=step)]
    traces = []
    for burst in bursts:
        seen = board.record(burst, progress=progress if burst is bursts[0] else None)
        traces.append(trace := golden.trace(plan, emulation.words(burst)))
        wrong = np.flatnonzero(np.any([values != getattr(trace, name) for name, values in seen.items()], axis=0))
        if len(wrong):
            first = wrong[0]
            got = ", ".join(f"{name} {values[first]}" for name, values in seen.items())
            expected = ", ".join(f"{name} {int(getattr(trace, name)[first])}" for name in seen)
            raise CheckError(
                f"{board.name}: self-test failed: {len(wrong)} of {burst.samples} {burst.source.name.lower()} samples "
                f"differ, first sample {first}: the board gave {got}, and the golden model {expected}"
            )
    codes = np.concatenate([trace.code for trace in traces])
    return SelfTest(
        samples=len(codes),
        distinct_codes=len(np.unique(codes)),
        clipped=sum(int(trace.clipped.sum()) for trace in traces),
        mhz=None if board.simulated else board.hertz / 1e6,
        seed=emulation.seed,
        table=identity.table,
    )


def _plan_in_force(board: BoardClient, *, uploaded: bool) -> Plan:
    if not takes_uploads(board.plan):
        return board.plan
    plan = board.read_table()
    if not uploaded and plan.fingerprint != board.plan.fingerprint:
        raise CheckError(f"{board.name}: self-test failed: the built-in table reads back wrong")
    return plan
