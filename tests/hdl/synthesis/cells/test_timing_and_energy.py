"""Small netlists whose timing and energy are known from OpenSTA or by hand."""

import re
import shutil

import numpy as np
import pytest
from cell_support import OSU

from stochadc.hdl.logic.liberty import read_liberty
from stochadc.hdl.synthesis.cells.energy import RUNS, energy_by_box, simulate
from stochadc.hdl.synthesis.cells.mapping import Mapper
from stochadc.hdl.synthesis.cells.netlist import Instance, Netlist
from stochadc.hdl.synthesis.cells.repair import repair
from stochadc.hdl.synthesis.cells.sta import worst_paths
from stochadc.hdl.synthesis.cells.timer import Timer
from stochadc.hdl.tools import run

ADDERS = """
module top (input clk, input [3:0] x, y, z, output reg [3:0] s, c, output reg t, u);
    wire [3:0] sum, carry;
    wire half_sum, half_carry, odd;
    top__full_adder #(.WIDTH(4)) wide (.a(x), .b(y), .c(z), .sum(sum), .carry(carry));
    top__half_adder half (.a(sum[0]), .b(sum[1]), .sum(half_sum), .carry(half_carry));
    top__full_adder tied (.a(half_sum), .b(half_carry), .c(1'b1), .sum(odd), .carry());
    always @(posedge clk) {s, c, t, u} <= {sum, carry, odd, half_carry};
endmodule
"""
SELECT = """
module top (input clk, input choice, input [23:0] x, y, output reg [23:0] z);
    reg held;
    always @(posedge clk) {held, z} <= {choice, held ? x : y};
endmodule
"""
RIPPLE = """
module top (input clk, input [15:0] x, y, output reg z);
    wire [16:0] carry = {x & y | (x | y) & carry[15:0], 1'b0};
    always @(posedge clk) z <= carry[16];
endmodule
"""


@pytest.fixture
def folder(tmp_path):
    shutil.copy(OSU, tmp_path / "cells.lib")
    return tmp_path


def random_run(netlist, clocks=9):
    rng = np.random.default_rng(0)
    inputs = {
        port: rng.random((clocks, RUNS, len(nets))) < 0.5 for port, nets in netlist.inputs.items() if port != "clk"
    }
    return list(simulate(netlist, inputs))


def outputs(netlist):
    return [[values[nets].tolist() for nets in netlist.outputs.values()] for values in random_run(netlist)]


def test_adder_modules_become_adder_cells_and_the_timer_agrees_with_opensta(folder):
    netlist = Mapper(ADDERS, read_liberty(OSU), folder).netlist()
    names = [instance.cell.name for instance in netlist.instances]
    assert (names.count("FAX1"), names.count("HAX1")) == (4, 1)
    assert Timer(netlist, 2).update() == pytest.approx(worst_paths(netlist, 2, folder)["clk"].slack, abs=0.002)


def test_repair_buffers_a_late_select_and_keeps_the_function(folder):
    netlist = Mapper(SELECT, read_liberty(OSU), folder).netlist()
    before, area = outputs(netlist), netlist.area
    assert repair(Timer(netlist, 5)) > 0 and netlist.area == area
    assert worst_paths(netlist, 0.85, folder)["clk"].slack < -0.1
    repair(Timer(netlist, 0.85))
    assert worst_paths(netlist, 0.85, folder)["clk"].slack > -0.002
    assert netlist.area < 1.1 * area
    assert outputs(netlist) == before


def test_late_logic_is_mapped_again_for_speed(folder):
    mapper = Mapper(RIPPLE, read_liberty(OSU), folder)
    small = Timer(mapper.netlist(), 1)
    slack = small.update()
    assert mapper.hasten(small.late_sinks()) and mapper.hasten(small.late_sinks())
    fast = Timer(mapper.netlist(), 1)
    assert fast.update() > slack + 0.3
    assert outputs(fast.netlist) == outputs(small.netlist)


def test_a_flip_flops_energy_is_the_sum_of_the_files_figures():
    library = read_liberty(OSU)
    netlist = Netlist(library, {"clk": [2], "d": [3]}, {}, [Instance("ff", "box", library.flip_flop, [3], [4], 2)], 5)
    timer, slew = Timer(netlist, 10), library.typical_slew
    timer.update()

    def energy(levels):
        return energy_by_box(timer, list(simulate(netlist, {"d": np.array(levels, bool)[:, None, None]}))[1:])["box"]

    # The clock pin's rising and falling tables, its capacitance at 1.8 V, and 10 ns of leakage.
    clock = np.interp(slew, (0.06, 0.24), (0.006865 + 0.11034, 0.006943 + 0.129769))
    idle = clock + (0.0279235 + 0.0274634) / 2 * 1.8**2 + 0.160725e-5
    assert energy([0] * 6) == pytest.approx(idle)
    data = np.interp(slew, (0.06, 0.18), (0.045424 + 0.08841, 0.045977 + 0.087952)) / 2 + 0.00881974 * 1.8**2 / 2
    output = np.mean([each.energy(slew, 0) for each in library.flip_flop.energies if each.pin == "Q"])
    assert energy([0, 1] * 3) == pytest.approx(idle + data + output)


def test_a_chain_of_inverters_uses_what_opensta_says(folder):
    library = read_liberty(OSU)
    chain = [Instance(f"g{k}", "box", library.inverter, [k + 3], [k + 4]) for k in range(40)]
    netlist = Netlist(library, {"clk": [2], "x": [3]}, {"y": [43]}, chain, 44)
    timer = Timer(netlist, 10)
    timer.update()
    ours = energy_by_box(timer, random_run(netlist, 65))["box"]
    (folder / "top.v").write_text(netlist.verilog("top"))
    script = (
        "read_liberty cells.lib; read_verilog top.v; link_design top; create_clock -name clk -period 10 clk; "
        f"set_input_delay -clock clk 0 x; set_input_transition {library.typical_slew} x; "
        f"set_load {library.typical_load} y; set_power_activity -global -activity 0.5; report_power -digits 6"
    )
    printed = run(["sta", "-no_init", "-no_splash"], folder, text=script + "\nexit\n").stdout
    internal, switching, leakage = map(float, re.search(r"^Total +(\S+) +(\S+) +(\S+)", printed, re.M).groups())
    # OpenSTA 2.0 charges each toggle a rise and a fall inside the cell, and leaves out the input port's net.
    port = 0.5 * library.inverter.capacitance("A") * library.volts**2 / 2
    assert ours == pytest.approx((internal / 2 + switching + leakage) * 10e-9 * 1e12 + port, rel=0.02)
