"""The result of a comparison between the RTL and the golden model."""

from dataclasses import asdict, dataclass
from typing import Any

from stochadc.sim.coverage import Coverage
from stochadc.sim.scoreboard import Mismatch
from stochadc.sim.stages import Departure

_LABEL_WIDTH = 11


@dataclass(frozen=True, kw_only=True)
class Failure:
    mismatch: Mismatch
    stage: str  # the first that differs, in words
    departure: Departure | None
    reproduce: str  # a shell command, or a Python call for a spec that only Python has
    remark: str | None


@dataclass(frozen=True, kw_only=True)
class Verification:
    """A run ends soon after its first mismatch, so `samples` and `mismatches` then count only that far."""

    simulator: str
    subject: str  # what was simulated
    samples: int
    clocks: int
    mismatches: int
    latency: int
    seed: int
    coverage: Coverage
    seconds: float  # of wall time, without building the simulator
    failure: Failure | None
    notes: tuple[str, ...]  # what the reader of a capture skipped or assumed

    @property
    def passed(self) -> bool:
        return self.samples > 0 and self.mismatches == 0

    def figures(self) -> dict[str, Any]:
        names = ("passed", "simulator", "subject", "samples", "mismatches", "clocks", "latency", "seed", "seconds")
        figures = {name: getattr(self, name) for name in names}
        figures |= {"coverage": self.coverage.figures(), "notes": list(self.notes), "failure": None}
        if failure := self.failure:
            figures["failure"] = asdict(failure.mismatch) | {
                "word": f"{failure.mismatch.word:x}",
                "stage": failure.stage,
                "departure": failure.departure and asdict(failure.departure),
                "reproduce": failure.reproduce,
                "remark": failure.remark,
            }
        return figures

    def summary(self) -> str:
        rows = [
            ("PASS" if self.passed else "FAIL", f"{self.samples:,} samples, {self.mismatches:,} mismatches"),
            ("simulated", f"{self.subject} on {self.simulator}, latency {self.latency}, {self.seconds:.1f} s"),
        ]
        if failure := self.failure:
            rows += [("mismatch", str(failure.mismatch)), ("stage", failure.stage)]
            rows += [("note", failure.remark)] if failure.remark else []
            rows += [("reproduce", failure.reproduce)]
        else:
            rows += [("covered", self.coverage.summary().replace("\n", "\n" + " " * _LABEL_WIDTH))]
        rows += [("note", note) for note in self.notes]
        return "\n".join(f"{label:{_LABEL_WIDTH}}{text}" for label, text in rows)
