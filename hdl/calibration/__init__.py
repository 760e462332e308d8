# amaranth: UnusedElaboratable=no
"""Calibration in the core: a loadable table, the circuit that learns it on the chip, or a mask of the comparators."""

from stochadc.model.plan import Plan

from .mask import LoadableMask
from .tables import LoadableTables


def calibration_of(plan: Plan, *, index_latency: int) -> LoadableTables | LoadableMask | None:
    """What `backend.calibration` adds to a core whose lanes take `index_latency` clocks.

    The core brings out its `ports` and `latencies` under their own names, and the manifest holds its `facts()`.
    """
    if plan.spec.backend.has_loadable_table:
        return LoadableTables(plan, index_latency=index_latency)
    return LoadableMask(plan) if plan.spec.backend.calibration == "prune" else None
