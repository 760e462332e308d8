import json

import pytest
from support import make_plan, make_spec, run_cli

from stochadc.hdl import tools
from stochadc.hdl.axi.wrapper import AxiWrapper
from stochadc.hdl.core import Core
from stochadc.hdl.export import core_verilog, design_verilog
from stochadc.hdl.families import FAMILIES
from stochadc.hdl.synthesis import synthesize
from stochadc.hdl.synthesis.fpga import FLATTEN_MAPPED, netlist_verilog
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


def test_the_wrapper_is_timed_on_both_clocks():
    figures = synthesize(make_spec(2, 2), "ice40", axi=True).figures()
    assert {key for key in figures if key.endswith("mhz")} == {"mhz", "aclk_mhz"}
    assert 50 < figures["aclk_mhz"] != figures["mhz"] > 50
    assert figures["aclk_critical_path"] != figures["critical_path"]
    # Its two event counters alone have this many.
    assert figures["flip_flops"] > 64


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


@pytest.mark.parametrize(("family", "axi"), [("ecp5", False), ("ice40", True)])
def test_the_harness_is_not_counted(family, axi, tmp_path):
    core = Core(make_plan(3, 4, family=family, input_stages=0))
    (tmp_path / "bare.v").write_text(design_verilog(AxiWrapper(core) if axi else core, "top", family))
    script = f"read_verilog bare.v; {FAMILIES[family].synthesis}; {FLATTEN_MAPPED}; write_json bare.json"
    tools.run_tool("yosys", "-q", "-p", script, folder=tmp_path)
    cells = json.loads((tmp_path / "bare.json").read_text())["modules"]["top"]["cells"].values()
    assert synthesize(core.plan, axi=axi, route=False).flip_flops == sum("FF" in cell["type"] for cell in cells)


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
