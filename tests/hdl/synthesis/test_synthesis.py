import json

import pytest
from support import make_plan, make_spec, run_cli

from stochadc.hdl import tools
from stochadc.hdl.core import Core
from stochadc.hdl.export import core_verilog
from stochadc.hdl.synthesis import FLATTEN_MAPPED, netlist_verilog, synthesize
from stochadc.model.errors import InputError, MissingToolError
from stochadc.sim.verification import verify


@pytest.mark.parametrize(
    ("family", "select"), [("generic", "exact"), ("ice40", "exact"), ("ecp5", "fold"), ("xc7", "fold")]
)
def test_synthesized_netlist_equals_the_golden_model(family, select, tmp_path):
    plan = make_plan(19, 16, window=8, family=family, select=select)
    netlist = tmp_path / "netlist.v"
    netlist.write_text(netlist_verilog(Core(plan), family, "stochadc_core"))
    result = verify(plan, simulator="icarus", samples=600, verilog=netlist)
    assert result.passed, result.summary()


def test_synth_reports_a_routed_design_without_its_feeder():
    result = run_cli("synth", "16x8", "--family", "ice40", "--json")
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    assert max(figures["luts"], figures["flip_flops"]) <= figures["cells"] < figures["luts"] + figures["flip_flops"]
    assert figures["mhz"] > 150


def test_no_ice40_cell_has_the_same_net_twice(tmp_path):
    """nextpnr's router can loop for ever on one."""
    (tmp_path / "core.v").write_text(core_verilog(Core(make_plan(12, 32, window=8, family="ice40")), "top"))
    script = f"read_verilog core.v; synth_ice40 -top top; {FLATTEN_MAPPED}; write_json core.json"
    tools.run_tool("yosys", "-q", "-p", script, folder=tmp_path)
    cells = json.loads((tmp_path / "core.json").read_text())["modules"]["top"]["cells"].values()
    assert any(cell["type"] == "SB_CARRY" for cell in cells)
    for cell in (cell for cell in cells if cell["type"] == "SB_LUT4"):
        nets = [net for (net,) in cell["connections"].values() if isinstance(net, int)]
        assert len(set(nets)) == len(nets)


def test_generic_counts_each_input_register_once():
    bare, registered = (synthesize(make_spec(4, 6, input_stages=stages)) for stages in (0, 1))
    assert registered.flip_flops - bare.flip_flops == 4 * 6 + 1
    assert registered.figures()["gates"] > 4 * 6
    assert registered.mhz is None


def test_unknown_family_lists_the_known_ones():
    with pytest.raises(InputError, match=r"family.*virtex.*ecp5"):
        synthesize("16x8", "virtex")


def test_missing_tool_says_how_to_install_it():
    with pytest.raises(MissingToolError, match=r"pip install"):
        tools.tool_path("no-such-placer")
