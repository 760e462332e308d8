"""Radix, time, clock, valid flag, ranges of bits, and what a capture holds: settled rightly, or asked for."""

import numpy as np
import pytest
from capture_support import lines, saved, written
from support import make_plan

from stochadc.model import golden, signals
from stochadc.model.calibration.indices import index_plan, read_histogram, word_indices
from stochadc.model.capture import Capture, read_codes
from stochadc.model.chip import Chip
from stochadc.model.compiler import compile_plan
from stochadc.model.decoding import decode
from stochadc.model.errors import InputError
from stochadc.model.formats import delimited
from stochadc.model.spec.file import load_spec

SINE = np.rint(127.5 + 120 * np.sin(0.4663 * np.arange(600))).astype(int).tolist()


def read(folder, rows, header=None, **options):
    return np.concatenate(list(read_codes(written(folder, lines(rows, header)), **options))).tolist()


@pytest.mark.parametrize(
    ("cells", "radix", "codes"),
    [
        (["1e1", "1e2", "1e1"], "hex", [0x1E1, 0x1E2, 0x1E1]),
        (["100000", "100001", "100000"], "decimal", [100000, 100001, 100000]),
        (["1", "10", "11", "100"], "binary", [1, 2, 3, 4]),
        (["0f", "0f", "0f"], "hex", [15, 15, 15]),
        (["21", "1f", "20"], "hex", [33, 31, 32]),
        (["010", "020", "030"], "hex", [16, 32, 48]),
    ],
)
def test_digits_that_suit_two_radixes_are_asked_about(tmp_path, cells, radix, codes):
    with pytest.raises(InputError, match="or decimal; say which with `radix`"):
        read(tmp_path, cells, "code")
    assert read(tmp_path, cells, "code", radix=radix) == codes


@pytest.mark.parametrize("form", ["{}", "{:03}", "{:x}", "{:02X}", "{:08b}", "{:.3e}", "h{:02X}"])
@pytest.mark.parametrize("codes", [SINE, [code % 32 for code in SINE], sorted(SINE * 40)])
def test_digits_that_leave_one_radix(tmp_path, form, codes):
    assert read(tmp_path, map(form.format, codes), "code") == codes


@pytest.mark.parametrize("block", [1000, 1 << 20])
@pytest.mark.parametrize(
    ("form", "start", "step"),
    [
        ("{:.4e}", -5e-3, 5e-8),
        ("{:.4e}", 9.99e-3, 1e-7 / 3),
        ("{:.6f}", 0, 1.5e-6),
        ("{:.0f}", 7, 0.05),
        ("{:g}", 0, 1e-6),
    ],
)
def test_times_are_even_within_their_printed_digits(tmp_path, monkeypatch, block, form, start, step):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    rows = [f"{form.format(start + step * row)},{code}" for row, code in enumerate(SINE)]
    assert read(tmp_path, rows, "Time (s),code") == SINE
    with pytest.raises(InputError, match="uneven"):
        read(tmp_path, rows[:250] + rows[350:], "Time (s),code")


@pytest.mark.parametrize(
    ("heading", "times"),
    [
        ("Time (s)", [f"{row * 1e-6:g}" for row in range(601) if row != 20]),
        ("time_us", [*range(301), *range(300, 599)]),
        ("sample", [row for row in range(900) if row % 3 != 2]),
        ("Time [s]", [f"{row * 1e-6:.9f}" for row in range(900) if row % 3 != 2]),
        ("t", [*(row * 0.001 for row in range(300)), *(0.3 + row * 0.0013 for row in range(300))]),
        ("stamp", [f"1/2/2024 9:{row // 60:02}:{row % 60:02} PM" for row in range(601) if row != 500]),
    ],
    ids=["lost row", "doubled row", "every third number lost", "every third time lost", "rate changes", "wall clock"],
)
def test_uneven_times_are_refused_unless_the_user_takes_every_row(tmp_path, heading, times):
    rows = [f"{time},{code}" for time, code in zip(times, SINE, strict=True)]
    with pytest.raises(InputError, match=r"uneven.*`clock` none"):
        read(tmp_path, rows, f"{heading},code")
    assert read(tmp_path, rows, f"{heading},code", clock="none") == SINE


def flagged(folder, header, **options):
    """The first flag is low in every third row, and the second in every fifth."""
    rows = (f"{code},{int(row % 3 > 0)},{int(row % 5 > 0)}" for row, code in enumerate(SINE))
    return read(folder, rows, header, **options)


def kept(*periods):
    return [code for row, code in enumerate(SINE) if all(row % period for period in periods)]


@pytest.mark.parametrize(
    ("header", "codes"),
    [
        ("m_axis_tdata,m_axis_tvalid,m_axis_tready", kept(3, 5)),
        ("m_axis_tdata,m_axis_tvalid,s_axis_tready", kept(3)),
        ("o_code,i_valid,o_valid", kept(5)),
        ("o_code,i_valid,locked", SINE),
        ("adc_data,valid,adc_data_vld", kept(5)),
        ("code,sample_valid,locked", kept(3)),
        ("top/adc/data,top/uart/tx_valid,top/adc/valid", kept(5)),
    ],
)
def test_a_valid_flag_applies_to_its_own_bus_only(tmp_path, header, codes):
    assert flagged(tmp_path, header) == codes


def test_a_flag_that_may_belong_to_the_bus_is_asked_about(tmp_path):
    header = "adc_data,tx_valid,strobe"
    with pytest.raises(InputError, match="'tx_valid' may mark the samples of 'adc_data'; name its flag with `valid`"):
        flagged(tmp_path, header)
    assert [flagged(tmp_path, header, valid=name) for name in ("tx_valid", "strobe", "none")] == [
        kept(3),
        kept(5),
        SINE,
    ]


@pytest.mark.parametrize("channel", [0, 3, 8])
@pytest.mark.parametrize("levels", ["01", "0000011111"])
def test_a_clock_among_the_channels_is_never_data(tmp_path, channel, levels):
    rows = [
        ",".join(f"{code:08b}"[::-1][:channel] + level + f"{code:08b}"[::-1][channel:])
        for code in SINE
        for level in levels
    ]
    header = ",".join(f"D{bit}" for bit in range(9))
    with pytest.raises(InputError, match=f"'D{channel}' ticks like a clock"):
        read(tmp_path, rows, header)
    assert read(tmp_path, rows, header, clock=f"D{channel}") == SINE
    assert read(tmp_path, rows, header, clock=f"D{channel}", column="D8:D0") == SINE


@pytest.mark.parametrize(
    "codes",
    [
        SINE,
        [row // 3 % 256 for row in range(2000)],
        [abs(row % 510 - 255) for row in range(2000)],
        [13 * row % 256 for row in range(2000)],
        np.rint(127.5 + 127 * np.sin(np.arange(9000) / 900)).astype(int).tolist(),
        np.random.default_rng(0).integers(256, size=500).tolist(),
    ],
    ids=["sine", "ramp", "triangle", "fast sawtooth", "slow sine", "noise"],
)
def test_bits_in_the_right_order_are_not_doubted(tmp_path, codes):
    assert read(tmp_path, (",".join(f"{code:08b}"[::-1]) for code in codes)) == codes


@pytest.mark.parametrize(("column", "shift"), [("D0:D7", 0), ("D[0:7]", 0), ("1:8", 0), ("d[0:5]", 2)])
def test_a_range_of_columns_starts_with_the_most_significant(tmp_path, column, shift):
    rows, header = (",".join(f"{code:08b}") for code in SINE), ",".join(f"D{bit}" for bit in range(8))
    assert read(tmp_path, rows, header, column=column) == [code >> shift for code in SINE]


def test_some_bits_of_a_bus(tmp_path):
    rows = [f"{0xA003 | code << 4:04x}" for code in SINE]
    assert read(tmp_path, rows, "top/tdata[15:0]", column="tdata[11:4]") == SINE
    assert read(tmp_path, rows, "top/tdata[15:0]", column="tdata[15:0]") == [int(row, 16) for row in rows]


SPEC = load_spec("32x32")
WORDS = Chip.draw(compile_plan(SPEC)).sample(signals.ramp(0.3, 0.6, 3000))
INDICES = word_indices(index_plan(SPEC), WORDS)


def test_codes_are_never_taken_for_indices(tmp_path):
    codes = golden.convert(compile_plan(SPEC), WORDS)[0]
    for path in (saved(tmp_path, codes), written(tmp_path, lines(codes, "adc_out"))):
        with pytest.raises(InputError, match="codes or its raw index; say which with `holds`"):
            Capture(path).holds_index(SPEC)
        with pytest.raises(InputError, match="say which with `holds`"):
            decode(SPEC, path, tmp_path / "codes.csv")
        assert [Capture(path, holds=kind).holds_index(SPEC) for kind in ("codes", "index")] == [False, True]


def test_the_file_the_spec_or_the_values_can_rule_one_out(tmp_path):
    def holds_index(values, header=None, **backend):
        spec = load_spec(SPEC, {f"backend.{key}": value for key, value in backend.items()})
        return Capture(written(tmp_path, lines(values, header))).holds_index(spec)

    assert holds_index([3, 40], "raw_index") and not holds_index([3, 40], "o_code")
    assert holds_index([3, 40], "code", output="index", weights="unit")
    assert holds_index([3, 256], code_bits=8) and not holds_index([3, 1025], code_bits=12)


def test_the_words_of_a_tiny_array_are_no_larger_than_its_codes(tmp_path):
    with pytest.raises(InputError, match="codes or comparator bits"):
        Capture(saved(tmp_path, np.array([1, 7, 63]))).holds_index(make_plan(4, 2).spec)


def test_a_histogram_is_read_from_counts_or_from_samples(tmp_path):
    plan, counts = index_plan(SPEC), np.bincount(INDICES, minlength=1025)
    rows = [f"{index},{count}" for index, count in enumerate(counts) if count][::-1]
    for text in (lines(rows, "Index,Hits"), lines(INDICES, "index")):
        assert (read_histogram(Capture(written(tmp_path, text), plan), SPEC, plan) == counts).all()
    with pytest.raises(InputError, match=r"line 3.*'2\.5' is not a count"):
        read_histogram(Capture(written(tmp_path, "index,count\n0,1\n1,2.5\n"), plan), SPEC, plan)


@pytest.mark.parametrize("codes", [[7, 3, 0, 4], [128, 129, 130, 127], SINE[:48]])
def test_a_few_padded_decimals_that_hex_would_not_give(tmp_path, codes):
    assert read(tmp_path, (f"{code:05}" for code in codes), "code") == codes


def test_bits_are_joined_whatever_the_case_of_their_names(tmp_path):
    rows = (",".join(f"{code:08b}"[::-1]) for code in SINE)
    assert read(tmp_path, rows, "D0,d1,d2,d3,d4,d5,d6,d7") == SINE
