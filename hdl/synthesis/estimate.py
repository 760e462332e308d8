# amaranth: UnusedElaboratable=no
"""The core's area without running synthesis, from the LUTs and flip-flops that its stages planned."""

from stochadc.hdl.families import fabric_of
from stochadc.hdl.lane import Lane
from stochadc.hdl.logic.pipeline import Stage
from stochadc.hdl.output_table import OutputTable
from stochadc.model.plan import Plan

_GATES_PER_LUT = 2.9
_UNPAIRED = 0.27


def planned_stages(plan: Plan) -> dict[str, Stage]:
    """One lane's stages by name. The lane itself holds the registers that match their latencies."""
    lane = Lane(plan)
    table = OutputTable(fabric_of(plan.spec.backend), plan, index_bits=len(lane.o_index))
    return lane.stages | {"output_table": table, "matching": lane}


def estimate_cells(plan: Plan) -> int:
    """Cells of the spec's family, as `synth` counts them. Block RAM is not included."""
    backend, stages = plan.spec.backend, planned_stages(plan)
    output_bits = plan.code_bits + 1
    luts = plan.lanes * sum(stage.luts for stage in stages.values())
    flip_flops = plan.lanes * (sum(stage.flip_flops for stage in stages.values()) + output_bits)
    flip_flops += stages["matching"].latency + stages["output_table"].latency
    if backend.calibration != "none":
        # The table port reads back through one more copy of the table, and each copy has a RAM to steer.
        table, word = stages["output_table"], output_bits + plan.comparators.bit_length()
        luts += table.luts + (plan.lanes + 3) * word
        flip_flops += table.flip_flops + (2 * plan.lanes + 8) * word
    if backend.family == "generic":
        return round(_GATES_PER_LUT * luts + flip_flops)
    if backend.family == "ice40":
        # Input registers have a cell each; most of the other flip-flops share one with the LUT that feeds them.
        alone = plan.lanes * stages["input_stage"].flip_flops
        shared = flip_flops - alone
        return round(alone + max(luts, shared) + _UNPAIRED * min(luts, shared))
    return max(luts, flip_flops // fabric_of(backend).free_flip_flops)
