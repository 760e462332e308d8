"""Generate a core and run `bench.py` on it with Icarus: python examples/cocotb/run.py"""

from pathlib import Path

from stochadc.hdl.export import generate
from stochadc.sim.cocotb_runner import run_bench

folder = Path("out/cocotb-example")
manifest = generate("16x8", folder, top="adc_backend")
result = run_bench([folder / manifest["verilog"]], manifest["top"], Path(__file__).with_name("bench.py"))
print("passed:", ", ".join(result.tests))
