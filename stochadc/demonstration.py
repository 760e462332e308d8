"""The main job in one call: generate a backend, verify it, and measure its accuracy."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from stochadc.hdl.export import generate
from stochadc.model.compiler import compile_plan
from stochadc.model.evaluation import Evaluation, evaluate
from stochadc.sim.verification import verify
from stochadc.sim.verification.verdict import Verification

PRESET = "32x32"


@dataclass(frozen=True, repr=False)
class Demo:
    verilog: Path
    manifest: dict[str, Any]
    verification: Verification
    evaluation: Evaluation

    def __repr__(self) -> str:
        return f"<Demo {self.verilog}: {self.verification!r}>"

    def figures(self) -> dict[str, Any]:
        return {
            "verilog": str(self.verilog),
            "manifest": self.manifest,
            "verification": self.verification.figures(),
            "evaluation": self.evaluation.figures(),
        }

    def summary(self) -> str:
        return (
            f"1. Verilog\n{self.verilog}: {self.manifest['code_bits']}-bit codes, one every clock, "
            f"latency {self.manifest['latency']} clocks\n\n"
            f"2. RTL against the golden model\n{self.verification.summary()}\n\n"
            f"3. Accuracy\n{self.evaluation.summary()}"
        )


def demo(folder: str | PathLike[str] = "out/demo") -> Demo:
    """Write the backend of a 32 × 32 array into `folder`, and check it on Amaranth's simulator."""
    plan = compile_plan(PRESET)
    manifest = generate(plan, folder)
    verification = verify(plan, simulator="amaranth", named=[PRESET])
    return Demo(Path(folder, manifest["verilog"]), manifest, verification, evaluate(plan))
