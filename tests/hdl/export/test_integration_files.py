"""What `generate` writes for other tools, given to those tools."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import make_spec, run_cli

from stochadc.hdl.export import generate
from stochadc.hdl.tools import run_tool

SPEC = make_spec(5, 3, calibration="on-chip", lanes=2, input_stages=2, family="ecp5")
# YAML would read this name as a boolean.
TOP = "on"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generate(SPEC, folder, top=TOP, axi=True)
    return folder


def run(*command, cwd, **options):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def fusesoc(folder, work, *arguments):
    private = {f"XDG_{kind}_HOME": str(work) for kind in ("CACHE", "CONFIG", "DATA")}
    command = [sys.executable, "-m", "fusesoc.main", "--cores-root", folder, "run", *arguments, f"::{TOP}"]
    run(*command, cwd=work, env=os.environ | private)


@pytest.mark.parametrize("target", ["compile", pytest.param("lint", marks=pytest.mark.verilator)])
def test_fusesoc_builds_the_core_file(folder, tmp_path, target):
    fusesoc(folder, tmp_path, "--target", target)
    assert {file.name for file in (tmp_path / "build").rglob("*.v")} == {"on.v", "on_axi.v"}


@pytest.mark.parametrize(
    ("tool", "lines"),
    [("yosys", ["synth_ecp5", "write_json"]), ("vivado", ["part xc7a35tcsg324-1", r"read_xdc \S*on_axi.xdc"])],
)
def test_fusesoc_sets_up_synthesis(folder, tmp_path, tool, lines):
    fusesoc(folder, tmp_path, "--setup", "--target", "synth", "--tool", tool)
    scripts = "".join(file.read_text() for file in (tmp_path / "build").rglob("*.tcl"))
    assert all(re.search(line, scripts) for line in lines) and ".sdc" not in scripts


@pytest.mark.parametrize("module", [TOP, f"{TOP}_axi"])
def test_the_manifest_and_the_constraints_name_every_port_once(folder, module):
    header = re.search(rf"^module {module} \((.*?)^\);", (folder / f"{module}.v").read_text(), re.M | re.S)
    ports = re.findall(r"(input|output) +\w+ +(?:\[(\d+):0\] )?(\w+)", header[1])
    manifest = json.loads((folder / "manifest.json").read_text())
    listed = (manifest if module == TOP else manifest["axi"])["ports"]
    assert listed == [{"name": name, "direction": way, "width": int(top or 0) + 1} for way, top, name in ports]
    for ending in ("sdc", "xdc"):
        commands = [line for line in (folder / f"{module}.{ending}").read_text().splitlines() if "-hold" not in line]
        constrained = re.findall(r"get_ports \{?(\w+)", "\n".join(commands))
        assert sorted(constrained) == sorted(name for *_, name in ports)


def test_vivado_is_told_of_crossings_resets_and_buses(folder):
    bounds = re.findall(r"^set_max_delay (\S+) .*?get_\w+ \{?(\w+)", (folder / "on_axi.xdc").read_text(), re.M)
    assert bounds == [("-datapath_only", start) for start in ("i_bits", "clk", "aclk")]
    assert "datapath_only" not in (folder / "on_axi.sdc").read_text()
    marked = re.findall(r"((?: *\(\*.*\n)+) *(?:in|out)put .*?(\w+),?\n", (folder / "on_axi.v").read_text())
    attributes = {port: text for text, port in marked}
    assert "POLARITY ACTIVE_HIGH" in attributes["rst"] and "POLARITY ACTIVE_LOW" in attributes["aresetn"]
    assert "ASSOCIATED_BUSIF s_axi:m_axis" in attributes["aclk"]
    assert '"xilinx.com:interface:axis:1.0 m_axis TDATA"' in attributes["m_axis_tdata"]
    assert sum("aximm" in text for text in attributes.values()) == 19


def test_ecp5_block_ram_is_wired_as_yosys_wires_it(folder, tmp_path):
    """Yosys has no model of the DP16KD to simulate, so its own mapping of the same memory is the reference."""
    text = (folder / "on.v").read_text()
    ram = text[text.index("module on__ram") :]
    (tmp_path / "ours.v").write_text(ram)
    (tmp_path / "inferred.v").write_text(ram.replace("BLOCKS = ADDRESS_BITS <= 14", "BLOCKS = 0"))
    for address_bits, width in ((11, 9), (12, 4)):
        settings = f"-set DEPTH {1 << address_bits} -set ADDRESS_BITS {address_bits} -set WIDTH {width}"
        script = "; ".join(
            f"read_verilog {name}.v; chparam {settings} on__ram; synth_ecp5 -top on__ram -run :map_ffram; "
            f"opt -full; delete =A:blackbox =A:whitebox; write_json {name}.json; design -reset"
            for name in ("ours", "inferred")
        )
        run_tool("yosys", "-q", "-p", script, folder=tmp_path)
        (our_pins, ours), (their_pins, theirs) = (block_ram(tmp_path / f"{name}.json") for name in ("ours", "inferred"))
        assert {pin: their_pins[pin] for pin in our_pins} == our_pins
        assert {pin for pin, net in their_pins.items() if net not in "01x"} <= set(our_pins)
        # Nothing resets the block, and the port that writes is never read, so those modes are free.
        settled = [name for name in ours if "RESET" not in name and "WRITEMODE" not in name]
        assert {name: ours[name] for name in settled if ours[name] != theirs[name]} == {"REGMODE_B": "OUTREG"}


def block_ram(netlist):
    """The one block's pins, as constants or bits of the module's ports, and its parameters."""
    module = json.loads(netlist.read_text())["modules"]["on__ram"]
    nets = {bit: f"{name}[{k}]" for name, port in module["ports"].items() for k, bit in enumerate(port["bits"])}
    [cell] = [cell for cell in module["cells"].values() if cell["type"] == "DP16KD"]
    for register in (cell["connections"] for cell in module["cells"].values() if cell["type"] == "$dff"):
        nets |= {d: nets[q] for d, q in zip(register["D"], register["Q"], strict=True)}
    pins = {pin: bit for pin, [bit] in cell["connections"].items() if bit in nets or not pin.startswith("DO")}
    return {pin: nets.get(bit, str(bit)).replace("x", "0") for pin, bit in pins.items()}, cell["parameters"]


def test_command_line_writes_the_same_files_each_time(tmp_path):
    for name in ("a", "b"):
        result = run_cli("generate", "16x8", "-o", tmp_path / name, "--axi", "--fifo-depth", 16, "--json")
        assert (result.returncode, result.stderr) == (0, "")
    axi = json.loads(result.stdout)["axi"]
    assert axi["fifo_depth"] == 16 and all((tmp_path / "a" / axi[key]).exists() for key in ("verilog", "header"))
    for file in (tmp_path / "a").iterdir():
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes()
        assert str(Path(__file__).parents[3]) not in file.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axi": True, "fifo_depth": 24}, "power of two"),
        ({"fifo_depth": 16}, "add `axi`"),
        ({"axi": True, "top": "a" * 64}, "64"),
    ],
)
def test_bad_options_write_nothing(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        generate(SPEC, tmp_path, **options)
    assert not list(tmp_path.iterdir())
