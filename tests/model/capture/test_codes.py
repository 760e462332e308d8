import tracemalloc

import numpy as np
import pytest
from capture_support import INPUTS, lines, saved, written
from support import make_plan

from stochadc.model.capture import Capture, read_codes
from stochadc.model.errors import InputError
from stochadc.model.formats import stored

CODES = [0, 1, 17, 171, 1024, 2748, 4095, 10]


def read(path, **options):
    return np.concatenate(list(read_codes(path, **options))).tolist()


@pytest.mark.parametrize(
    "text",
    [
        lines(CODES),
        lines(CODES, "index"),
        lines((f"{code:.6e}" for code in CODES), "adc"),
        lines((f"{code}.0" for code in CODES), "code"),
        lines((f"{row},{code},0" for row, code in enumerate(CODES)), "sample,index,clipped"),
        lines((f"{row},{code}" for row, code in enumerate(CODES)), "index,value"),
        lines((f"{row},{code}" for row, code in enumerate(CODES)), "n,sample"),
        lines((f"{code},{code / 7}" for code in CODES), "code,volts"),
        lines((f"{row / 3e6:.3g};{code}".replace(".", ",") for row, code in enumerate(CODES)), "Time [s];out"),
        lines(f"{code:03x}" for code in CODES),
        lines(map(hex, CODES)),
        lines(f"{code:012b}" for code in CODES),
        lines((",".join(f"{code:012b}") for code in CODES), ",".join(f"b{11 - bit}" for bit in range(12))),
        lines((f"1,{code:03x},{code & 1}" for code in CODES), "o_valid,o_code[11:0],o_clipped\nRadix - HEX,HEX,HEX"),
    ],
)
def test_codes_in_any_layout(tmp_path, text):
    assert read(written(tmp_path, text)) == CODES


def test_a_log_of_changes_is_refused():
    with pytest.raises(InputError, match="line 6: the time steps are uneven"):
        read(INPUTS / "changes_only.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines([10, 20, "bad", 40, 50], "code"), "line 4: 'bad' is not a finite number"),
        (lines(["010", "200", "123"], "code[11:0]"), "hex or decimal"),
        (lines(["0ab", "fcd", "12"], "code"), "line 4: '12' is cut off"),
        (lines(["0" * 31 + "f"] * 3), "comparator bits"),
    ],
)
def test_doubtful_codes_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, text))


def test_a_fraction_far_below_whole_numbers_is_kept(tmp_path):
    codes = [*range(20_000), 7.5, 8]
    assert read(written(tmp_path, lines(codes, "code"))) == codes


def test_a_last_code_that_may_be_cut_gets_a_note(tmp_path):
    notes = []
    assert read(written(tmp_path, "code\n2048\n2669\n32"), notes=notes) == [2048, 2669, 32]
    assert notes == ["line 4 is short and has no line end: the file may be cut off"]


def test_several_trigger_windows_are_not_one_record(tmp_path):
    path = written(
        tmp_path, lines((f"{row},{row % 4},{row + 7}" for row in range(8)), "Sample in Buffer,Sample in Window,code")
    )
    assert len(read(path)) == 8
    with pytest.raises(InputError, match="line 6: a new trigger window"):
        list(Capture(path, continuous=True).codes())


def test_records_of_an_array_lie_along_its_shorter_axis(tmp_path):
    records = np.array([CODES, CODES[::-1]])
    for array in (records, records.T):
        assert read(saved(tmp_path, array), column="2") == CODES[::-1]
        with pytest.raises(InputError, match="several columns fit"):
            read(saved(tmp_path, array))
    assert read(saved(tmp_path, records[:1])) == CODES


@pytest.mark.parametrize("order", "CF")
def test_each_record_of_a_long_matrix(tmp_path, monkeypatch, order):
    monkeypatch.setattr(stored, "_BLOCK_BYTES", 256)
    matrix = np.arange(300, dtype=">i4").reshape(100, 3).copy(order)
    pieces = list(Capture(saved(tmp_path, matrix), all_columns=True).codes())
    assert len(pieces) > 5 and np.array_equal(np.hstack(pieces), matrix.T)


def test_words_are_told_from_indices(tmp_path):
    small, large = make_plan(4, 4), make_plan(32, 32)
    assert Capture(INPUTS / "ila_unsigned.csv").holds_words(small)
    assert Capture(saved(tmp_path, np.array([0, 5, 447]))).holds_words(small)
    assert not Capture(saved(tmp_path, np.array([0, 5, 16]))).holds_words(small)
    assert Capture(written(tmp_path, lines(["0"] * 999 + ["fffff"]))).holds_words(large)
    assert not Capture(written(tmp_path, lines(["000", "3ff", "400"]))).holds_words(large)
    assert not Capture(written(tmp_path, lines([1000, 1001], "index"))).holds_words(small)


def test_memory_does_not_grow_with_the_file(tmp_path):
    peaks = []
    for millions in (1, 4):
        path = written(tmp_path, "code\n" + lines(range(1000, 2000)) * 1000 * millions)
        tracemalloc.start()
        assert sum(map(len, read_codes(path))) == millions * 10**6
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_a_ramp_that_starts_at_zero_is_not_taken_for_a_flag(tmp_path):
    path = written(tmp_path, lines((f"{row // 500},{row / 7},1" for row in range(3000)), "out,vin,locked"))
    with pytest.raises(InputError, match=r"several columns fit.*'out', 'vin'$"):
        read(path)
