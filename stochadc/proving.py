"""Proving a claim with Yosys's SAT solver, on the Verilog that the export writes."""

import tempfile
from pathlib import Path

from stochadc.hdl.export import design_verilog
from stochadc.hdl.tools import run_tool
from stochadc.model.errors import CheckError
from stochadc.sim.claims.claim import Claim

# Initial values are dropped, so the solver chooses how every register and RAM word powers up. So it does for any X.
_PREPARE = (
    "read_verilog -noautowire design.v; hierarchy -top top; proc; setattr -unset keep_hierarchy -unset init; "
    "setattr -mod -unset keep_hierarchy; flatten; memory_collect; memory_map; "
    "setundef -anyseq; async2sync; dffunmap; wreduce; opt_expr -keepdc; opt_merge -keepdc; opt_clean"
)


def _holds(claim: Claim, verilog: str) -> bool:
    method = "-tempinduct-baseonly" if claim.bounded else "-tempinduct"
    solve = f"sat {method} -maxsteps {claim.clocks} -seq 1 -set-at 1 rst 1 -set assumed 1 -prove holds 1 -show-ports"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "design.v").write_text(verilog, encoding="utf-8")
        log = run_tool("yosys", "-p", f"{_PREPARE}; {solve}", folder=Path(scratch))
    if "model found for base case: FAIL!" in log:
        return False
    if (f"proved base case for {claim.clocks} steps" if claim.bounded else "Induction step proven") not in log:
        raise CheckError(f"neither a proof nor a counterexample within {claim.clocks} clocks")
    return True


def prove(claim: Claim) -> None:
    """Raise `CheckError` unless the claim holds, and has a counterexample from reset under each of its faults."""
    verilog = design_verilog(claim, "top", "generic")
    if not _holds(claim, verilog):
        raise CheckError("the claim has a counterexample")
    for fault in claim.faults:
        if _holds(claim, fault.plant(verilog)):
            raise CheckError(f"the claim still holds under {fault}")
