import pytest
from benches.core_benches import run_with_spec
from support import make_spec

from stochadc.hdl.core import Core
from stochadc.hdl.export import core_verilog


@pytest.mark.parametrize(
    "spec",
    [
        make_spec(5, 3, calibration="prune", keep=7, lanes=2, input_stages=0),
        make_spec(17, 10, calibration="prune", keep=90, array={"reversed": True, "inverted": True}, input_stages=2),
    ],
)
def test_mask_port_equals_its_model(spec):
    assert len(run_with_spec(spec, core_verilog(Core(spec)), "stochadc_core", "mask_bench").tests) == 1
