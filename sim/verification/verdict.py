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


@dataclass(frozen=True, kw_only=True, repr=False)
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
    unchecked: tuple[str, ...]  # what a complete run checks and this one did not
    wrapper: str | None  # what was checked through the AXI wrapper

    @property
    def passed(self) -> bool:
        return self.samples > 0 and self.mismatches == 0

    @property
    def complete(self) -> bool:
        """Whether it passed, and left out no table entry, window position or port."""
        return self.passed and not self.unchecked

    @property
    def _headline(self) -> str:
        return "PASS" if self.complete else "PARTIAL" if self.passed else "FAIL"

    def __repr__(self) -> str:
        return f"<Verification {self._headline}: {self.samples:,} samples on {self.simulator}>"

    def figures(self) -> dict[str, Any]:
        names = ("passed", "simulator", "subject", "samples", "mismatches", "clocks", "latency", "seed", "seconds")
        figures = {name: getattr(self, name) for name in (*names, "complete", "wrapper")}
        figures |= {
            "coverage": self.coverage.figures(),
            "notes": list(self.notes),
            "unchecked": list(self.unchecked),
            "failure": None,
        }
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
            (self._headline, f"{self.samples:,} samples, {self.mismatches:,} mismatches"),
            ("simulated", f"{self.subject} on {self.simulator}, latency {self.latency}, {self.seconds:.1f} s"),
        ]
        if failure := self.failure:
            rows += [("mismatch", str(failure.mismatch)), ("stage", failure.stage)]
            rows += [("note", failure.remark)] if failure.remark else []
            rows += [("reproduce", failure.reproduce)]
        else:
            rows += [("covered", self.coverage.summary().replace("\n", "\n" + " " * _LABEL_WIDTH))]
            rows += [("wrapper", self.wrapper)] if self.wrapper else []
            if self.unchecked:
                lines = ["this is a partial check, which left out:", *(f"- {gap}" for gap in self.unchecked)]
                rows += [("unchecked", ("\n" + " " * _LABEL_WIDTH).join(lines))]
        rows += [("note", note) for note in self.notes]
        return "\n".join(f"{label:{_LABEL_WIDTH}}{text}" for label, text in rows)
