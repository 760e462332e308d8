from benches.axi_bench import FIFO_DEPTH
from benches.core_benches import run_with_spec
from support import make_spec
from unknown_state import powered_up_unknown

from stochadc.hdl.export import generate


def run(spec, folder, tests, simulator="icarus"):
    manifest = generate(spec, folder, top="adc", axi=True, fifo_depth=FIFO_DEPTH)
    verilog = "".join((folder / module["verilog"]).read_text() for module in (manifest, manifest["axi"]))
    return run_with_spec(
        spec, powered_up_unknown(verilog), "adc_axi", "axi_bench", tests=tests, simulator=simulator
    ).tests


def test_wrapper_of_a_plain_core(tmp_path):
    assert len(run(make_spec(6, 3, lanes=2), tmp_path, "^(?!.*(calibration_|pruning))")) == 13


def test_wrapper_of_a_calibrated_core(tmp_path):
    spec = make_spec(4, 2, 0.4, calibration="on-chip", code_bits=17)
    assert len(run(spec, tmp_path, "calibration_|registers|keeps_up")) == 5


def test_wrapper_of_a_pruned_core(tmp_path):
    spec = make_spec(19, 15, calibration="prune", array={"reversed": True, "inverted": True})
    assert len(run(spec, tmp_path, "pruning")) == 1
