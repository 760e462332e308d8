"""The proofs of docs/proofs.md that take too long for the tests. Arguments pick proofs by part of their name."""

import sys
import time
from collections.abc import Callable

from stochadc.hdl.banking import Banking
from stochadc.hdl.families import FAMILIES
from stochadc.model.spec import Spec
from stochadc.model.spec.file import load_spec
from stochadc.proving import prove
from stochadc.sim.claims import datapath
from stochadc.sim.claims.claim import Claim


def array(levels: int, redundancy: int, **backend: object) -> Spec:
    ladder = {"levels": levels, "spacing": 1.0, "redundancy": redundancy}
    return load_spec({"array": ladder, "offsets": {"sigma": 1.0}, "backend": backend})


PROOFS: dict[str, Callable[[], Claim]] = {
    "counts, 20 a level": lambda: datapath.counts_are_sums(
        FAMILIES["generic"].fabric, levels=1, redundancy=20, selected=1
    ),
    "window, 8 of 32 levels": lambda: datapath.window_is_indexing(
        FAMILIES["generic"].fabric, Banking(levels=32, window=8, fold=False, in_order=True), redundancy=3
    ),
    "votes, 6 of 32 levels": lambda: datapath.votes_select_live_levels(
        FAMILIES["ecp5"].fabric, steps=26, window=6, redundancy=32, voters=3
    ),
    "sorted votes, 32 levels": lambda: datapath.sorted_votes_are_steps(FAMILIES["generic"].fabric, levels=32, window=8),
    "core, 8 x 3": lambda: datapath.core_is_plain(array(8, 3, window=4)),
    "valid, 32 x 32": lambda: datapath.valid_keeps_latency("32x32"),
}

if __name__ == "__main__":
    chosen = [name for name in PROOFS if any(part in name for part in sys.argv[1:] or [""])]
    if not chosen:
        sys.exit(f"no such proof; there are: {'; '.join(PROOFS)}")
    for name in chosen:
        start, claim = time.perf_counter(), PROOFS[name]()
        prove(claim)
        reach = f"for {claim.clocks} clocks" if claim.bounded else "for all time"
        print(
            f"{name}: proved {reach}, {len(claim.faults)} faults found, {time.perf_counter() - start:.0f} s", flush=True
        )
