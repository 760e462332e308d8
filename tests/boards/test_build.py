import json
import os
import re
import sys
from dataclasses import replace

import pytest
from board_support import ICEBREAKER_PINS, small_plan
from support import run_cli

from stochadc.boards.build import build_board
from stochadc.boards.catalog import BOARDS
from stochadc.boards.pins import wiring_of
from stochadc.boards.pll import design_pll
from stochadc.boards.programmer import find_programmer, run_programmer
from stochadc.model.compiler import compile_plan
from stochadc.model.errors import CheckError, InputError, MissingToolError
from stochadc.model.spec.board import BoardSpec

ICE40_SYNC_WORD = bytes.fromhex("7eaa997e")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Makes a programmer that notes its arguments and keeps the file that it was given."""

    def make(name, status=0):
        path = tmp_path / "programmers" / name
        path.parent.mkdir()
        lines = ['printf "%s\\n" "$@" > "$0.arguments"', 'for last; do :; done; cp "$last" "$0.written"', "echo done"]
        path.write_text("\n".join(["#!/bin/sh", *lines, f"exit {status}", ""]))
        path.chmod(0o755)
        monkeypatch.setenv("PATH", str(path.parent), prepend=os.pathsep)
        return path

    return make


def test_icebreaker_preset_meets_timing_and_is_programmed(tmp_path, stand_in):
    programmer = stand_in("iceprog")
    result = run_cli("board", "build", "icebreaker", "-o", "my board", "--program", "--json", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    figures, folder = json.loads(result.stdout), tmp_path / "my board"
    assert figures == json.loads((folder / "board.json").read_text())
    assert figures["max_mhz"] >= figures["mhz"] == 48
    assert "Derived frequency constraint of 48.0 MHz" in (folder / "top.tim").read_text()
    assert figures["fingerprint"] == compile_plan("icebreaker").fingerprint
    assert 128 < figures["usage"]["logic cells"][0] < figures["usage"]["logic cells"][1] == 5280
    assert ICE40_SYNC_WORD in (folder / "top.bin").read_bytes()[:64]
    assert programmer.with_suffix(".written").read_bytes() == (folder / "top.bin").read_bytes()


def test_missed_timing_gives_the_figures_and_spares_the_last_build(tmp_path):
    (tmp_path / "top.bin").write_text("earlier")
    with pytest.raises(CheckError, match=r"timing is not met.*reaches \d+\.\d MHz and its clock is 240 MHz"):
        build_board("icebreaker", tmp_path, small_plan(pins=ICEBREAKER_PINS, calibration="none"), mhz=240)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"top.bin": "earlier"}


def test_a_design_that_does_not_fit_gives_the_figures(tmp_path, monkeypatch):
    monkeypatch.setitem(BOARDS, "icebreaker", replace(BOARDS["icebreaker"], buffer_bits=240 << 10))
    with pytest.raises(CheckError, match=r"does not fit the iCE40UP5K: it needs \d\d of 30 block RAMs"):
        build_board("icebreaker", tmp_path, small_plan(calibration="none"))


def test_arty_project_places_each_comparator_on_its_pin(tmp_path):
    names = [*(name.upper() for name in ICEBREAKER_PINS[:-2]), "ck_io_0:io0", "u16"]
    build = build_board("arty", tmp_path, small_plan(pins=names), device="100t")
    assert (build.product, build.max_mhz, build.usage) == ("top.tcl", None, None)
    script, constraints = (tmp_path / "top.tcl").read_text(), (tmp_path / "top.xdc").read_text()
    assert "-part xc7a100ticsg324-1L" in script
    assert script.index("route_design") < script.index("timing is not met") < script.index("write_bitstream")
    placed = re.findall(r'LOC (\w+) \[get_ports "comparators_0__io\\\[(\d+)\]"\]', constraints)
    expected = "G13 B11 A11 D12 D13 B18 A18 K16 E15 E16 D15 C15 J17 J18 V15 U16"
    assert placed == [(pin, str(bit)) for bit, pin in enumerate(expected.split())]
    assert "-period 10.0" in constraints
    assert "input [15:0] comparators_0__io" in (tmp_path / "top.v").read_text()


@pytest.mark.parametrize(
    ("board", "mhz", "pins", "constraints", "line"),
    [
        ("icebreaker", 12, ICEBREAKER_PINS, "top.pcf", "set_io comparators_0__io[15] 28"),
        ("ulx3s", 25, [f"gpio_0:{pin}+" for pin in range(16)], "top.lpf", '"comparators_0__io[15]" SITE "N17"'),
    ],
)
def test_sources_for_the_oscillators_own_clock_have_no_pll(board, mhz, pins, constraints, line, tmp_path, monkeypatch):
    monkeypatch.setattr("stochadc.boards.build._run_toolchain", lambda build, _: replace(build, product="top.il"))
    assert build_board(board, tmp_path, small_plan(pins=pins), mhz=mhz).mhz == mhz
    assert line in (tmp_path / constraints).read_text()
    assert not (tmp_path / "pll.v").exists()


def sources_of(board, plan, folder, monkeypatch):
    monkeypatch.setattr("stochadc.boards.build._run_toolchain", lambda build, _: replace(build, product="top.il"))
    build_board(board, folder, plan)
    return {file.suffix: file.read_text() for file in folder.glob("top.*")}


def test_the_ulx3s_holds_its_esp32_off(tmp_path, monkeypatch):
    files = sources_of("ulx3s", small_plan(), tmp_path, monkeypatch)
    assert 'LOCATE COMP "held_high_0__io" SITE "L2"' in files[".lpf"]
    buffer = re.search(r"module \\top.held_high\n.*?\nend\n", files[".il"], re.S)[0]
    assert re.search(r"\$xor.*?\\A 1'1\s+connect \\B 1'0", buffer, re.S)  # the level, and no inversion


def test_the_arty_takes_no_reset_from_its_serial_port(tmp_path, monkeypatch):
    assert "LOC C2 " not in sources_of("arty", small_plan(), tmp_path, monkeypatch)[".xdc"]


@pytest.mark.parametrize("board", BOARDS)
def test_every_pair_is_on_a_header(board):
    pairs = BOARDS[board].pairs
    wiring = wiring_of(BOARDS[board], BOARDS[board].platform(), BoardSpec(pins=list(pairs), differential=True), [])
    assert dict(zip(wiring.comparators, wiring.negatives, strict=True)) == pairs


@pytest.mark.parametrize(
    ("board", "section", "message"),
    [
        ("arty", {"pins": ["xadc_0:vaux4_p"]}, "not on a header"),
        ("ulx3s", {"pins": ["gpio_0:0+"], "differential": True}, r"not the positive pin.*gpio_0:8\+"),
        ("ulx3s", {"pins": ["gpio_0:8-"], "differential": True}, "not the positive pin"),
        (
            "ulx3s",
            {"pins": ["A4"], "differential": True, "rc_pins": ["A5", "B11"], "rc_ohms": [1e3, 1e4], "rc_farads": 1e-8},
            'taken by the negative pin of "A4"',
        ),
    ],
)
def test_a_pin_that_cannot_serve_is_refused(board, section, message):
    with pytest.raises(InputError, match=message):
        wiring_of(BOARDS[board], BOARDS[board].platform(), BoardSpec(**section), [])


def test_the_ecp5_phase_detector_runs_at_10_mhz_or_more(tmp_path):
    for asked in (10, 33, 48, 60, 96, 133, 400):
        pll = design_pll(BOARDS["ulx3s"], 25, asked, tmp_path)
        before, feedback, after = (int(re.search(rf"CLK{n}_DIV\((\d+)", pll.verilog)[1]) for n in ("I", "FB", "OP"))
        assert 25 / before >= 10 and 400 <= pll.mhz * after <= 800
        assert pll.mhz == 25 / before * feedback == pytest.approx(asked, abs=6.25)


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("name", ["A1 B2", "4\nset_io x 1", '"; SITE "A1', "[exec echo]", "$x", "{{1}}", "-", ""])
def test_only_header_pins_reach_a_constraint_file(board, name):
    with pytest.raises(InputError, match="not on a header") as error:
        wiring_of(BOARDS[board], BOARDS[board].platform(), BoardSpec(pins=[name]), [])
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("pins", "message"),
    [
        (["j_1:9", "B10"], "B12, which is taken by the board's uart"),
        (["j_2:4", "R15"], 'R15, which is taken by "j_2:4"'),
    ],
)
def test_a_pin_has_one_use(pins, message, tmp_path):
    with pytest.raises(InputError, match=message):
        build_board("hx8k", tmp_path, small_plan(pins=pins + [f"x{number}" for number in range(14)]))


@pytest.mark.parametrize(
    ("board", "oscillator", "asked", "given", "primitive"),
    [
        ("icebreaker", 12, 50, 50.25, "SB_PLL40_PAD"),
        ("hx8k", 12, 96, 96, "SB_PLL40_CORE"),
        ("ulx3s", 25, 99, 100, "EHXPLLL"),
    ],
)
def test_pll_states_the_clock_that_it_really_gives(board, oscillator, asked, given, primitive, tmp_path):
    pll = design_pll(BOARDS[board], oscillator, asked, tmp_path)
    assert pll.mhz == given
    assert all(word in pll.verilog for word in ("module pll", primitive, "clock_in", "clock_out", "locked"))


@pytest.mark.parametrize(
    ("board", "options", "message"),
    [
        ("nexys", {}, "icebreaker, hx8k, ulx3s, arty"),
        ("ulx3s", {"device": "99F"}, "12F, 25F, 45F, 85F"),
        ("hx8k", {"mhz": float("nan")}, "16 to 275 MHz"),
        ("arty", {"mhz": 50}, "no PLL"),
        ("arty", {"program": True}, "until Vivado has run"),
    ],
)
def test_bad_options_are_refused(board, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        build_board(board, tmp_path, small_plan(), **options)


def test_missing_board_definitions_say_how_to_get_them(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "amaranth_boards.icebreaker", None)
    with pytest.raises(MissingToolError, match=r"amaranth-boards.*\[synth\]"):
        build_board("icebreaker", tmp_path)


def test_missing_programmer_is_found_before_the_build(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingToolError, match="openFPGALoader"):
        build_board("ulx3s", tmp_path / "out", program=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("board", "name", "options"), [("hx8k", "iceprog", ["-S"]), ("ulx3s", "openFPGALoader", ["-b", "ulx3s", "-m"])]
)
def test_a_programmer_that_fails(board, name, options, tmp_path, stand_in):
    programmer, bitstream = stand_in(name, status=3), tmp_path / "a b.bin"
    bitstream.touch()
    with pytest.raises(CheckError, match=f"{name} failed with status 3"):
        run_programmer(find_programmer(BOARDS[board]), bitstream)
    assert programmer.with_suffix(".arguments").read_text().splitlines() == [*options, str(bitstream)]
