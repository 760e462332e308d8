import gzip

import pytest
from cell_support import OSU, edited_library

from stochadc.hdl.logic.liberty import read_liberty
from stochadc.hdl.logic.liberty.cells import truth_tables
from stochadc.hdl.logic.liberty.syntax import parse_function
from stochadc.model.errors import InputError


def test_figures_are_those_printed_in_the_file():
    library = read_liberty(OSU)
    adder, flip_flop = library.full_adder, library.flip_flop
    assert (adder.name, adder.outputs, adder.area, adder.leakage) == ("FAX1", ("YS", "YC"), 120, 0.230647)
    assert adder.edge_capacitance["B"] == (0.0549316, 0.05692)
    assert (flip_flop.name, flip_flop.clock, flip_flop.inputs, flip_flop.outputs) == ("DFFPOSX1", "CLK", ("D",), ("Q",))
    (falling,) = (each.energy for each in flip_flop.energies if each.pin == "CLK" and not each.rises)
    assert falling(0.15) == pytest.approx((0.11034 + 0.129769) / 2)
    assert library.volts == 1.8
    assert not {"DFFNEGX1", "LATCH", "TBUFX1"} & set(library.cells)


def test_tables_are_by_slew_then_load_whatever_the_files_order():
    (arc,) = (arc for arc in read_liberty(OSU).cells["INVX1"].arcs if arc.output_rises)
    assert not arc.input_rises
    assert arc.delay(0.06, 0.0125) == pytest.approx(0.05258)
    assert arc.delay(0.18, 0.005) == pytest.approx(0.056898)


def test_cells_are_found_by_function_and_dont_use_is_honoured(tmp_path):
    changes = ("cell (FAX1)", "cell (INV9)"), ("cell (HAX1) {", "cell (HAX1) { dont_use : true;")
    library = read_liberty(edited_library(tmp_path, *changes))
    assert (library.full_adder.name, library.half_adder) == ("INV9", None)
    assert library.gate(lambda last, a, b: ~(a & b | last)).inputs == ("C", "A", "B")
    assert library.gate(lambda a, b, c, d: a ^ b ^ c ^ d) is None


def test_units_are_normalized(tmp_path):
    changes = ('"1ns"', '"10ps"'), ("(1,pf)", '(1.0, "ff")'), ('"1nW"', '"1uW"')
    plain, scaled = read_liberty(OSU).full_adder, read_liberty(edited_library(tmp_path, *changes)).full_adder
    assert scaled.delay(0.002, 0.00005) == pytest.approx(plain.delay(0.2, 0.05) / 100)
    assert scaled.capacitance("A") == pytest.approx(plain.capacitance("A") / 1000)
    assert scaled.energies[0].energy(0.002, 0.00005) == pytest.approx(plain.energies[0].energy(0.2, 0.05) / 1000)
    assert scaled.leakage == pytest.approx(plain.leakage * 1000)


def test_the_default_wire_load_is_read(tmp_path):
    wires = "wire_load(w) { capacitance : 0.001; slope : 2; fanout_length(1, 3); fanout_length(3, 5); }\n"
    library = read_liberty(edited_library(tmp_path, ("nom_process", f"{wires} default_wire_load : w\n nom_process")))
    assert [library.wire(loads) for loads in (0, 2, 6)] == pytest.approx([0, 0.004, 0.011])


def test_a_gzipped_file_is_read_once_and_again_when_it_changes(tmp_path):
    path = tmp_path / "cells.lib.gz"
    path.write_bytes(gzip.compress(OSU.read_bytes()))
    assert read_liberty(path) is read_liberty(path)
    path.write_bytes(gzip.compress(OSU.read_bytes().replace(b"area : 120;", b"area : 7;")))
    assert read_liberty(path).full_adder.area == 7
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"cells\.lib\.gz"):
        read_liberty(path)


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("A B + C'", lambda a, b, c: a & b | ~c),
        ("A ^ B & C", lambda a, b, c: (a ^ b) & c),
        ("!(A*B)(C|0)", lambda a, b, c: ~(a & b) & c),
        ("!A !B | (C & 1)'", lambda a, b, c: ~a & ~b | ~c),
    ],
)
def test_functions_follow_libertys_precedence(text, function):
    parsed = parse_function(text)
    assert truth_tables(lambda a, b, c: parsed({"A": a, "B": b, "C": c}), 3) == truth_tables(function, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("library(osu018_stdcells) {", "module top; {"), "line 8: expected"),
        (("cell (XOR2X1) {", "cell (A) { cell (XOR2X1) {"), "ends inside library"),
        (("capacitive_load_unit (1,pf);", ""), "capacitive_load_unit is missing"),
        (("area : 120;", "area : nan;"), "cell FAX1: 'nan'"),
        (("area : 120;", ""), "cell FAX1: it has no area"),
        (('"((A^B)^C)"', '"((A^B)^"'), "cell FAX1: .* not a Boolean function"),
        (("0.11034, ", ""), "cell DFFPOSX1: fall_power has 5 values"),
        (("cell (DFFPOSX1) {", "cell (DFFPOSX1) { dont_use : true;"), "no usable rising-edge D flip-flop"),
    ],
)
def test_a_bad_file_gets_one_clear_line(change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_liberty(edited_library(tmp_path, change))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.lib.*No such file"):
        read_liberty(tmp_path / "absent.lib")
