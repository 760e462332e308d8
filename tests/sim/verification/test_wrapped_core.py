"""`verify` of Verilog that holds the AXI wrapper."""

import pytest
from planted_faults import plant
from support import make_plan

from stochadc.hdl.axi import registers
from stochadc.hdl.axi.wrapper import AxiWrapper
from stochadc.hdl.core import Core
from stochadc.hdl.export import design_verilog, generate
from stochadc.hdl.export.manifest import port_list
from stochadc.model.errors import InputError
from stochadc.sim.verification import verify

PLAIN = make_plan(4, 2, 0.4, lanes=2)
ON_CHIP = make_plan(4, 2, 0.4, calibration="on-chip")
PRUNED = make_plan(5, 8, calibration="prune", keep=15)


def generated(plan, folder, change=lambda text: text, **options):
    generate(plan, folder, top="adc", axi=True, **options)
    (folder / "adc_axi.v").write_text(change((folder / "adc_axi.v").read_text()))
    return sorted(folder.glob("*.v"))


def test_a_wrapper_whose_data_is_tied_to_zero_fails(tmp_path):
    files = generated(PLAIN, tmp_path, lambda text: plant(text, "m_axis_tdata", "0"))
    result = verify(PLAIN, verilog=files, samples=10, waves=tmp_path / "waves.vcd")
    assert (result.passed, result.failure.mismatch.port, result.failure.mismatch.actual) == (False, "m_axis_tdata", 0)
    assert "m_axis_tdata" in (tmp_path / "waves.vcd").read_text()


def test_a_pruned_wrapper_has_no_unknowns(tmp_path):
    result = verify(PRUNED, verilog=generated(PRUNED, tmp_path), samples=800)
    assert result.complete and "register accesses" in result.summary(), result.summary()


@pytest.mark.verilator
def test_a_wrapper_that_calibrates_on_chip_is_checked_whole(tmp_path):
    result = verify(ON_CHIP, verilog=generated(ON_CHIP, tmp_path, fifo_depth=4), samples=200_000)
    assert result.complete and result.wrapper, result.summary()


@pytest.mark.verilator
def test_any_one_port_that_is_tied_off_fails(tmp_path, monkeypatch):
    """One build serves for all: a file that the Verilog reads at power-up says which port is cut.

    The core has no module of its own here, as in a flattened netlist. AXI lets a subordinate ignore `prot`.
    """
    wrapper, file = AxiWrapper(Core(PLAIN)), tmp_path / "flat.v"
    text = design_verilog(wrapper, "flat", "generic").replace("o_code", "codes")
    ports = [port["name"] for port in port_list(wrapper) if not port["name"].endswith(("prot", "clk"))]
    for number, port in enumerate(ports):
        text = plant(text, port, f"cut[0] == {number} ? {int(port == 'aresetn')} : GOOD")
    text = plant(text, "aclk", f"cut[0] == {len(ports)} ? clk : GOOD")
    file.write_text(
        text.replace("\n);\n", '\n);\nreg [7:0] cut [0:0]; initial $readmemh("../../../cut.hex", cut);\n', 1)
    )
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for number, port in enumerate([*ports, "aclk", None]):
        (tmp_path / "cut.hex").write_text(f"{number:x}")
        result = verify(PLAIN, verilog=file)
        assert (result.passed, result.complete) == (not port, not port), (port, result.summary())

    spare = registers.Field("spare", 9, 1, "A field that the script has never heard of")
    status = registers.replace(registers.REGISTERS[4], fields=(*registers.REGISTERS[4].fields, spare))
    monkeypatch.setattr(registers, "REGISTERS", (*registers.REGISTERS[:4], status, *registers.REGISTERS[5:]))
    assert verify(PLAIN, verilog=file).unchecked == ("the wrapper's register fields spare",)
    with pytest.raises(InputError, match="only the AXI wrapper"):
        verify(PLAIN, verilog=file, clocks=(0, 9))
