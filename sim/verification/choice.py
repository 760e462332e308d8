"""Which simulator to use, and how many random samples it is given."""

from stochadc.model.errors import InputError
from stochadc.model.plan import Plan

# A few seconds' worth of samples on each, up to 1024 comparators.
SIMULATORS = {"amaranth": 600, "icarus": 3000, "verilator": 1_000_000, "verilator-cocotb": 20_000}
_FEWEST_SAMPLES = 250
_SHORT_RUN = 2000  # samples that take less time on any simulator than Verilator's build does


def candidates(name: str | None, has_files: bool, samples: int | None) -> list[str]:
    """The simulators to try, the one that will be done soonest first."""
    if name is None:
        order = ["verilator", "icarus", *["amaranth"] * (not has_files)]
        return order[::-1] if samples is not None and samples <= _SHORT_RUN else order
    if name.lower() not in SIMULATORS:
        raise InputError(f"simulator = {name!r}: must be one of {', '.join(SIMULATORS)}")
    if name.lower() == "amaranth" and has_files:
        raise InputError("Amaranth's simulator cannot run a Verilog file: choose icarus or verilator")
    return [name.lower()]


def default_samples(plan: Plan, simulator: str) -> int:
    return max(_FEWEST_SAMPLES, SIMULATORS[simulator] * 1024 // max(1024, plan.comparators))
