from pathlib import Path

from board_support import ICEBREAKER_PINS, small_plan

from stochadc.boards.emulation import Emulation
from stochadc.boards.gateware.design import BoardDesign
from stochadc.hdl.export.verilog import to_verilog
from stochadc.sim.cocotb_runner import run_bench


def test_against_an_independent_uart(tmp_path):
    emulation = Emulation(small_plan(pins=ICEBREAKER_PINS, code_bits=7), seed=5)
    design = BoardDesign(emulation, hertz=50_000_000, baud=1_000_000, buffer_samples=32)
    (tmp_path / "board.v").write_text(to_verilog(design, "board"))
    result = run_bench([tmp_path / "board.v"], "board", Path(__file__).with_name("uart_bench.py"))
    assert len(result.tests) == 6
