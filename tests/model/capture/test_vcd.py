import numpy as np
import pytest
from capture_support import lines, written
from support import make_plan

from stochadc.model.capture import read_codes, read_words
from stochadc.model.errors import InputError
from stochadc.model.words import to_integers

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
