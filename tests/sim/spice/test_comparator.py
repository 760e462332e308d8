import pytest

from stochadc.model.errors import InputError
from stochadc.sim.spice.comparator import Comparator


def read(folder, text, **options):
    (folder / "c.sp").write_bytes(text.encode("latin-1"))
    return Comparator.read(folder / "c.sp", **options)


@pytest.mark.parametrize(
    ("header", "roles"),
    [
        (".subckt c inp inn clk outp outn vdd vss", "in ref clk outp outn vdd gnd"),
        (".SUBCKT C VDD VSS VIP VIN_N CLKB Q PARAMS: w=1", "vdd gnd in ref clkb outp"),
        (".subckt c vin vref\r\n* 0.42 µm\r\n\r\n+ ck  qb w = 2 l=1", "in ref clk outn"),
        ("  .subckt c in+ in- vout ; a comment", "in ref outp"),
    ],
)
def test_pins_are_known_by_their_names(header, roles, tmp_path):
    assert read(tmp_path, f"* title\n{header}\n.ends\n").roles == tuple(roles.split())


def test_the_outermost_subcircuit_is_the_comparator(tmp_path):
    text = ".subckt inner a b\n.ends\n.subckt outer inp inn out\nx1 inp out INNER\n.ends\n"
    assert read(tmp_path, text).name == "outer"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("r1 a b 1k", {}, "holds no .subckt"),
        (".subckt a x\n.ends\n.subckt b x\n.ends", {}, "several subcircuits.*`subcircuit`: a, b"),
        (".subckt a x\n.ends", {"subcircuit": "z"}, "no subcircuit is named 'z'"),
        (".subckt c vip vin out", {}, "pin 'vin' does not say"),
        (".subckt c a b c", {"pins": ["in", "ref"]}, r"does not fit.*3 pins \(a b c\)"),
        (".subckt c a b c", {"pins": ["in", "ref", "out\n.control"]}, "does not fit"),
        (".subckt c a b c", {"pins": ["in", "in", "outp"]}, "2 pins have the role in"),
        (".subckt c a b c", {"pins": ["in", "ref", "vdd"]}, "no pin has the role outn or outp"),
        (".subckt c inp inn out", {"mhz": float("nan")}, "`mhz` = nan"),
    ],
)
def test_what_cannot_be_wired_is_refused_in_one_line(text, options, message, tmp_path):
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path, text, **options)
    assert "\n" not in str(error.value)


def test_a_path_cannot_add_lines_to_the_deck(tmp_path):
    with pytest.raises(InputError, match="cannot include"):
        Comparator.read(tmp_path / 'a"\n.control')
