import numpy as np
import pytest
from capture_support import INPUTS, hex_text, lines, saved, written
from hypothesis import given, settings
from hypothesis import strategies as st
from support import make_plan

from stochadc.model import signals
from stochadc.model.capture import read_words
from stochadc.model.chip import Chip
from stochadc.model.errors import InputError
from stochadc.model.formats import delimited
from stochadc.model.words import from_integers, to_integers, unpack

PLAN = make_plan(4, 4)
WORDS = [0x0000, 0x0005, 0x002F, 0x01BF, 0x04FF, 0x3DFF, 0xEFFF, 0xFFFF]
BITS = unpack(from_integers(WORDS, 16), 16)


def read(path, plan=PLAN, **options):
    return to_integers(np.concatenate(list(read_words(path, plan, **options))))


@pytest.mark.parametrize("name", ["words.hex", "ila.csv", "ila_unsigned.csv", "ila_no_radix.csv", "signaltap.csv"])
def test_synthetic_files_in_the_layouts_of_real_tools(name):
    notes = []
    assert read(INPUTS / name, notes=notes) == WORDS
    assert notes == ["skipped 1 undefined row at the start"] * (name == "signaltap.csv")


def ila(radix, cells):
    rows = (f"{number},{cell}" for number, cell in enumerate(cells))
    return lines(rows, f"Sample in Buffer,cmp[15:0]\nRadix - UNSIGNED,{radix}")


TEXTS = {
    "prefixed": lines(f"0x{word:04X}" for word in WORDS),
    "unpadded": lines(f"{word:x}" for word in WORDS),
    "python hex": lines(map(hex, WORDS)),
    "verilog": lines(f"16'h{word >> 8:02x}_{word & 255:02x}" for word in WORDS),
    "binary": lines(f"{word:016b}" for word in WORDS),
    "python binary": lines(map(bin, WORDS)),
    "commented": "// chip 3\n" + lines(f"{word:04x}" for word in WORDS),
    "decimal": lines(WORDS, "bits"),
    "ila binary": ila("BINARY", (f"{word:016b}" for word in WORDS)),
    "ila octal": ila("OCTAL", (f"{word:06o}" for word in WORDS)),
    "ila signed": ila("SIGNED", (word - (word >> 15 << 16) for word in WORDS)),
    "ila with remarks": "n,cmp[15:0],remark\nRadix - UNSIGNED,UNSIGNED,none\n"
    + lines(f"{number},{word},checked" for number, word in enumerate(WORDS)),
    "a column a bit": lines(
        (",".join(map(str, row[::-1] * 1)) for row in BITS), ",".join(f"D{15 - k}" for k in range(16))
    ),
    "savetxt": lines(" ".join(map(str, row * 1)) for row in BITS),
    "two probes": lines((f"{word & 255:02x},{word >> 8:02x}" for word in WORDS), "cmp[7:0],cmp[15:8]"),
    "beside the code": lines((f"{word:04x},{number:04x}" for number, word in enumerate(WORDS)), "i_bits,o_code"),
    "with a valid flag": lines(
        (f"{flag},{word * flag:04x}" for word in WORDS for flag in (1, 0)), "i_valid,i_bits[15:0]"
    ),
    "with a clock": lines(
        (
            f"{number**2},{clock},{word:04x}"
            for number, (word, clock) in enumerate((w, c) for w in WORDS for c in "001")
        ),
        "Time [s],clk,cmp[15:0]",
    ),
}


@pytest.mark.parametrize("block", [48, 1 << 20])
@pytest.mark.parametrize("kind", TEXTS)
def test_every_text_layout(tmp_path, monkeypatch, kind, block):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    assert read(written(tmp_path, TEXTS[kind], "capture.txt")) == WORDS


@pytest.mark.parametrize(
    "array",
    [
        BITS.reshape(8, 4, 4),
        np.asfortranarray(BITS.reshape(8, 4, 4)),
        BITS.astype(float),
        from_integers(WORDS, 16),
        np.array(WORDS, ">u2"),
        np.array(WORDS),
    ],
)
def test_every_array_layout(tmp_path, array):
    assert read(saved(tmp_path, array)) == WORDS


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (BITS.reshape(8, 2, 8), r"needs booleans \[samples, 4, 4\]"),
        (BITS[:, :15], r"holds bool \[samples, 15\]"),
        (BITS * 2, "sample 1 .*neither 0 nor 1"),
        (np.where(BITS, np.nan, 0), "sample 1 .*neither 0 nor 1"),
        (np.array([1, 1 << 16]), "sample 1 .*more than 16 bits"),
        *((np.array([1, word]), "sample 1 .*holds exactly") for word in (0.5, 2.0**60, 1e30, np.inf)),
        (BITS[:0], "no samples"),
        (np.array([{}]), "not numeric"),
    ],
)
def test_wrong_arrays(tmp_path, array, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, array))


@pytest.mark.parametrize("size", [3, 40, 200])
def test_a_cut_off_array(tmp_path, size):
    with pytest.raises(InputError, match="cut off"):
        read(written(tmp_path, saved(tmp_path, BITS).read_bytes()[:size], "cut.npy"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0000\n002f\n01b", "line 3: '01b' is cut off"),
        ("3dff\nefff\nffff\nff", "line 4: 'ff' is cut off"),
        ("0000\n0002f\n01bf\n", "line 2: '0002f' is of the wrong width"),
        ("00\n2f\nff\n", "line 1: .*2 digits, where 16 bits in hex take 4"),
        ("0000002f\n000001bf\n", "line 1: .*wrong width"),
        ("2f\n1ffff\n", "line 2: '1ffff' needs more than 16 bits"),
        ("0000\n00xf\n01bf\n", "line 2: an undefined bit"),
        ("0000\n002g\n01bf\n00ff\n", "line 2: '002g' is not a whole hex number"),
        ("16'h0001\n16'h016'h7f\n16'h00ff\n", "line 2: .*is not a whole hex number"),
        ("xxxx\nxxxx\n", "no defined sample"),
        (ila("UNSIGNED", [1, 65536]), "line 4.*more than 16 bits"),
        (ila("HEX", ["002f"]).replace("15:0", "31:0"), "32 bits wide, and the spec has 16"),
        ("n,cmp[15:0]\n0,0000\n1,0017\n2,1111\n", "hex or decimal; say which with `radix`"),
        ("up[15:0],down[15:0]\n000f,00ff\n", "several columns fit.*'up.*'down"),
        ("Sample in Buffer,cmp\n0,000f\n1,000f\n2,000f\n4,00ff\n", "line 5: the time steps are uneven"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, text))


def test_undefined_rows_in_the_middle_are_found_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 16)
    rows, notes = ["xxxx"] * 9 + ["000f"] * 7 + ["xxxx"] * 12, []
    assert read(written(tmp_path, lines(rows)), notes=notes) == [15] * 7
    assert notes == ["skipped 9 undefined rows at the start", "skipped 12 undefined rows at the end"]
    with pytest.raises(InputError, match="line 17: an undefined bit"):
        read(written(tmp_path, lines([*rows, "000f"])))


def test_the_radix_can_be_given(tmp_path):
    path = written(tmp_path, "n,cmp[15:0]\n0,0000\n1,0017\n")
    assert (read(path, radix="hex"), read(path, radix="decimal")) == ([0, 0x17], [0, 17])


def test_letters_far_down_the_file_make_a_column_hex(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 64)
    assert read(written(tmp_path, lines(["0011"] * 500 + ["001f"], "cmp[15:0]")))[::500] == [0x11, 0x1F]


def test_a_word_of_several_lanes_is_split(tmp_path):
    text = lines(f"{late:04x}{early:04x}" for early, late in zip(WORDS[::2], WORDS[1::2], strict=True))
    assert read(written(tmp_path, text), make_plan(4, 4, lanes=2)) == WORDS


@settings(max_examples=40)
@given(st.integers(1, 300), st.sampled_from(["hex", "octal", "binary", "decimal"]), st.booleans(), st.randoms())
def test_any_width_in_any_radix(tmp_path_factory, width, radix, padded, random):
    values = [random.getrandbits(random.randint(1, width)) for _ in range(20)] + [(1 << width) - 1]
    letter = {"hex": "x", "octal": "o", "binary": "b", "decimal": "d"}[radix]
    digits = len(format(values[-1], letter)) if padded else 1
    path = written(tmp_path_factory.mktemp("words"), lines(format(value, f"0{digits}{letter}") for value in values))
    assert read(path, make_plan(1, width), radix=radix) == values


@pytest.mark.parametrize("setting", ["reversed", "inverted"])
def test_wrong_wiring_names_the_setting_that_mends_it(tmp_path, setting):
    wired = make_plan(16, 8, array={setting: True})
    words = Chip.draw(wired, stuck=0.02).sample(signals.ramp(-3, 18, 200))
    path = written(tmp_path, hex_text(words))
    with pytest.raises(InputError, match=f"array.{setting} = true"):
        read(path, make_plan(16, 8))
    assert read(path, wired) == to_integers(words)
    with pytest.raises(InputError, match=f"array.{setting} = false"):
        read(written(tmp_path, hex_text(Chip.draw(make_plan(16, 8)).sample([5, 7, 9]))), wired)


@pytest.mark.parametrize(("levels", "redundancy", "sigma"), [(2, 2, 9), (4, 4, 1), (3, 64, 15), (32, 8, 1)])
def test_right_wiring_is_never_doubted(tmp_path, levels, redundancy, sigma):
    plan = make_plan(levels, redundancy, sigma)
    for seed in range(30):
        chip = Chip.draw(plan, seed, stuck=0.05)
        for volts in (signals.ramp(-sigma, levels + sigma, 50), np.full(50, -1e3)):
            assert len(read(saved(tmp_path, chip.sample(volts)), plan)) == 50
