"""The routed clocks of the AXI wrapper, for docs/integration.md."""

import argparse

from core_calibration import SEEDS, core_of, size_of
from pages import markdown_table, write_sections

from stochadc.hdl.axi.wrapper import AxiWrapper
from stochadc.hdl.families import FAMILIES
from stochadc.hdl.synthesis.fpga import measure


def clocks(cases: list[str]) -> None:
    rows = []
    for family, calibration in (case.split(":") for case in cases):
        result = measure(AxiWrapper(core_of(family, calibration)), family, seeds=SEEDS)
        speeds = (f"{mhz:.0f}" for mhz in (result.mhz, result.aclk_mhz))
        rows.append((FAMILIES[family].device, f"`{calibration}`", *speeds, *size_of(result)))
    header = ("Device", "Calibration", "`clk`, MHz", "`aclk`, MHz", "Cells, with the core", "Block RAMs")
    write_sections("docs/integration.md", {"clocks": markdown_table(header, rows)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["ecp5:on-chip", "ice40:none"], help="such as ecp5:table")
    clocks(parser.parse_args().cases)
