import subprocess

import numpy as np
import pytest
from capture_support import INPUTS, lines, saved, written
from support import make_plan

from stochadc.model import golden, signals
from stochadc.model.capture import read_codes, read_words
from stochadc.model.chip import Chip
from stochadc.model.errors import InputError
from stochadc.model.words import to_integers
from stochadc.sim.verification import verify
from stochadc.sim.verification.choice import SIMULATORS

PLAN = make_plan(4, 4)
WORDS = [0x0005, 0x0005, 0x0005, 0x01BF, 0xFFFF, 0xFFFF]


def dump(words, *, clock="clk", valid=None, bit_by_bit=False):
    """A dump in which the data changes on the clock edge, as a register's does."""
    names = [f"D{bit}" for bit in range(16)] if bit_by_bit else ["i_bits [15:0]"]
    width = 16 // len(names)
    text = ["$timescale 1 ns $end", "$scope module tb $end", f"$var wire 1 ! {clock} $end"]
    text += [f"$var wire {width} {chr(97 + number)} {name} $end" for number, name in enumerate(names)]
    text += ["$var wire 1 % i_valid $end"] * bool(valid)
    text += ["$scope module dut $end", f"$var wire {width} a word $end", "$upscope $end", "$upscope $end"]
    text += ["$enddefinitions $end", "#0", "0!", *["0%"] * bool(valid)]
    for cycle, word in enumerate([*words, 0], 1):
        values = (
            [f"{word >> bit & 1}" for bit in range(16)] if bit_by_bit else [f"b{word if word == 'x' else f'{word:b}'} "]
        )
        text += [f"#{10 * cycle}", *(value + chr(97 + number) for number, value in enumerate(values))]
        text += [f"{[*valid, 0][cycle - 1]}%"] if valid else []
        text += ["1!", f"#{10 * cycle + 5}", "0!"]
    return lines(text)


def read(folder, text, **options):
    return to_integers(np.concatenate(list(read_words(written(folder, text, "dump.vcd"), PLAN, **options))))


@pytest.mark.parametrize("bit_by_bit", [False, True])
def test_repeated_words_are_kept_and_taken_before_the_edge(tmp_path, bit_by_bit):
    notes = []
    assert read(tmp_path, dump(WORDS, bit_by_bit=bit_by_bit), notes=notes) == WORDS
    assert notes[1] == "skipped 1 undefined row at the start"


def test_only_valid_cycles_are_samples(tmp_path):
    assert read(tmp_path, dump(WORDS, valid=[1, 0, 0, 1, 0, 1])) == [0x0005, 0x01BF, 0xFFFF]


def test_codes(tmp_path):
    assert np.concatenate(list(read_codes(written(tmp_path, dump(WORDS))))).tolist() == WORDS


def test_a_clock_of_another_name_is_asked_for(tmp_path):
    with pytest.raises(InputError, match=r"`clock`: 'tb\.phi1'"):
        read(tmp_path, dump(WORDS, clock="phi1"))
    assert read(tmp_path, dump(WORDS, clock="phi1"), clock="phi1") == WORDS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dump([5, "x", 7]), r"time 29: an undefined bit"),
        (dump(WORDS)[:-12], "cut off"),
        (dump(WORDS).replace("#30", "?30"), "not a valid dump: .unexpected token"),
        (dump(WORDS).replace("wire 16", "wire 12"), "12 bits wide"),
        (dump(WORDS).replace("b101 ", "b" + "1" * 17 + " "), "not a valid dump"),
        (dump(WORDS).replace("#30", "#3"), "time decreased"),
        (dump(WORDS).partition("#0")[0], "no defined sample"),
    ],
    ids=["undefined", "cut", "damaged", "width", "overflow", "backwards", "header only"],
)
def test_faults_are_one_line_and_print_nothing(tmp_path, capfd, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
    assert capfd.readouterr() == ("", "")


def test_the_cores_port_is_found_among_its_copies_in_a_bench(tmp_path):
    inner = "$scope module core $end $var wire 16 @ i_bits [15:0] $end $var wire 16 A stage $end $upscope $end\n"
    assert read(tmp_path, dump(WORDS).replace("$upscope", inner + "$upscope", 1)) == WORDS


@pytest.mark.parametrize("change", [("\n", "\r"), ("\n", "\r\n"), ("\n", " "), ("$timescale", "\ufeff$timescale")])
def test_a_dump_however_its_lines_end(tmp_path, change):
    assert read(tmp_path, dump(WORDS).replace(*change)) == WORDS


def test_values_on_the_line_of_the_definitions_and_on_an_open_last_line(tmp_path):
    text = dump(WORDS).replace("$end\n#0\n0!", "$end #0 0! b1 a").removesuffix("\n#75\n0!\n")
    assert read(tmp_path, text) == [1, *WORDS]


def test_a_name_in_several_modules_means_the_one_around_the_others(tmp_path):
    def module(name, codes):
        bus, clock, valid = codes
        ports = f"$var wire 16 {bus} i_bits $end $var wire 1 {clock} clk $end $var wire 1 {valid} i_valid $end"
        return f"$scope module {name} $end {ports} $upscope $end\n"

    text = dump(WORDS, valid=[1] * 6).replace(
        "$upscope", module("left", "@AB") + module("right", "CDE") + "$upscope", 1
    )
    assert read(tmp_path, text, column="i_bits", clock="clk", valid="i_valid") == WORDS
    with pytest.raises(InputError, match=r"several columns fit.*left\.i_bits', 'tb\.dut\.right\.i_bits'"):
        read(tmp_path, text.replace("i_bits [15:0]", "other"), column="i_bits")


def test_weak_levels_and_words_wider_than_a_float(tmp_path):
    words = [(1 << size) - 1 for size in (1, 60, 79)]
    text = dump(words).replace("wire 16", "wire 80").replace("b1 a", f"b{'L' * 79}H a").replace("1!", "H!")
    assert to_integers(np.concatenate(list(read_words(written(tmp_path, text), make_plan(1, 80))))) == words


BENCH = """module tb;
    reg clk = 0;
    reg [11:0] code = 0;
    always #5 clk = !clk;
    always @(posedge clk) code <= code + 7;
    initial begin $dumpfile("waves.fst"); $dumpvars; #1000 $finish; end
endmodule
"""


def test_an_fst_dump_of_icarus(tmp_path):
    written(tmp_path, BENCH, "tb.v")
    for command in (["iverilog", "tb.v"], ["vvp", "a.out", "-fst"]):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=60)
    assert np.concatenate(list(read_codes(tmp_path / "waves.fst"))).tolist() == list(range(0, 700, 7))


def test_a_ghw_dump_of_ghdl(tmp_path):
    """GHDL 2.0 wrote it, for 200 ns of `code <= code + 7 when rising_edge(clk)` at 100 MHz."""
    assert np.concatenate(list(read_codes(INPUTS / "counter.ghw"))).tolist() == list(range(0, 140, 7))
    damaged = bytearray((INPUTS / "counter.ghw").read_bytes())
    damaged[27] = 127  # a size, for which the library asks for 51 GB and aborts
    with pytest.raises(InputError, match="not a valid dump"):
        read_codes(written(tmp_path, damaged))


@pytest.mark.parametrize(
    "simulator",
    [pytest.param(name, marks=[pytest.mark.verilator] * ("verilator" in name)) for name in SIMULATORS],
)
def test_the_waves_of_verify_are_read_back(tmp_path, simulator):
    words = Chip.draw(PLAN).sample(signals.ramp(-1, 5, 300))
    waves = tmp_path / "waves.vcd"
    verify(PLAN, simulator=simulator, capture=saved(tmp_path, words), waves=waves)
    assert to_integers(np.concatenate(list(read_words(waves, PLAN)))) == to_integers(words)
    named = read_words(waves, PLAN, column="i_bits", clock="clk", valid="i_valid")
    assert to_integers(np.concatenate(list(named))) == to_integers(words)
    assert np.concatenate(list(read_codes(waves))).tolist() == golden.convert(PLAN, words)[0].tolist()
