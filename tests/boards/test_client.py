import numpy as np
import pytest
from board_support import ICEBREAKER_PINS, random_table, small_plan
from support import make_plan

from stochadc.boards import client
from stochadc.boards.capture import capture, gather
from stochadc.boards.client import BoardClient, WrongBitstreamError, connect
from stochadc.boards.emulation import Burst
from stochadc.boards.protocol import SignalSource
from stochadc.boards.simulated import SimulatedPort, simulated_design
from stochadc.boards.table_file import download_table, read_table_file
from stochadc.model import golden, signals
from stochadc.model.compiler.pruned_plan import with_mask
from stochadc.model.errors import InputError, MissingToolError
from stochadc.model.words import from_integers, to_integers

PLAN = small_plan(pins=ICEBREAKER_PINS)


@pytest.fixture(scope="module")
def port():
    with SimulatedPort(simulated_design(PLAN, buffer_samples=32)) as port:
        yield port


@pytest.fixture
def board(port):
    return BoardClient(PLAN, port)


@pytest.mark.parametrize(
    ("other", "message"),
    [(small_plan(code_bits=9), "fingerprint"), (small_plan(pins=ICEBREAKER_PINS[::-1]), "its pins")],
)
def test_wrong_bitstream_and_then_the_right_one(port, other, message):
    with pytest.raises(WrongBitstreamError, match=f"wrong bitstream.*{message}"):
        BoardClient(other, port)
    assert BoardClient(PLAN, port).buffer_samples == 32


def test_bitstream_of_another_protocol_version(port, monkeypatch):
    monkeypatch.setattr(client, "VERSION", client.VERSION + 1)
    with pytest.raises(WrongBitstreamError, match="another version"):
        BoardClient(PLAN, port)


@pytest.mark.parametrize(("samples", "every"), [(1, 1), (32, 1), (33, 2), (70, 5), (3, 300)])
def test_records_run_on_across_bufferfuls(board, samples, every):
    seen = board.record(Burst(SignalSource.SINE, samples, phase=999, step=1234), every=every)
    words = board.emulation.words(Burst(SignalSource.SINE, samples * every, phase=999, step=1234))[::every]
    assert seen["index"].tolist() == golden.trace(PLAN, words).index.tolist()


@pytest.mark.parametrize("word", [0x0000, 0x0137, 0x17FF, 0xF000])
def test_pins_are_the_default_source(board, port, word):
    port.set_pins(word)
    record = capture(board)
    assert (record.source, record.ends) == ("pins", None)
    assert record.columns["index"].tolist() == 32 * golden.trace(PLAN, from_integers([word], 16)).index.tolist()


@pytest.mark.parametrize("samples", [64, 256, 512])
def test_a_ramp_has_the_end_points_that_it_states(board, samples):
    record = capture(board, "ramp", samples=samples)
    volts = signals.ramp(*record.ends, min(samples, 256)).repeat(max(1, samples // 256))
    assert record.columns["index"].tolist() == golden.trace(PLAN, board.emulation.chip.sample(volts)).index.tolist()


def test_download_gives_what_was_uploaded(board, tmp_path):
    uploaded = random_table(PLAN, 5)
    board.upload(uploaded)
    assert download_table(board, tmp_path / "table.csv") == {"entries": 17, "table": "uploaded"}
    rows = np.genfromtxt(tmp_path / "table.csv", delimiter=",", names=True, dtype=int)
    assert rows.tolist() == list(zip(range(17), uploaded.output.table, uploaded.output.clips, strict=True))
    assert read_table_file(PLAN, tmp_path / "table.csv").fingerprint == uploaded.fingerprint


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(k, 5, 0) for k in range(16)], "has 16 entries"),
        ([(k, 9999, 0) for k in range(17)], "entry 0 has code 9999"),
        ([(16 - k, 5, 0) for k in range(17)], "in the order of their index"),
    ],
)
def test_a_table_file_of_another_core_is_refused(rows, message, tmp_path):
    np.savetxt(tmp_path / "table.csv", rows, "%d", ",", header="index,code,clipped", comments="")
    with pytest.raises(InputError, match=message):
        read_table_file(PLAN, tmp_path / "table.csv")


def test_a_mask_goes_through_the_link_and_back(tmp_path):
    plan = make_plan(5, 8, calibration="prune", keep=15, array={"reversed": True})
    pruned = with_mask(plan, np.random.default_rng(1).permutation(40) < 15)
    with connect(plan, "sim://") as board:
        board.upload(pruned)
        burst = Burst(SignalSource.SINE, 64, step=1234)
        assert board.record(burst)["code"].tolist() == golden.convert(pruned, board.emulation.words(burst))[0].tolist()
        assert download_table(board, tmp_path / "mask.csv") == {"entries": 40, "table": "uploaded"}
    assert read_table_file(plan, tmp_path / "mask.csv").fingerprint == pruned.fingerprint != plan.fingerprint


def test_the_core_counts_every_sample_into_its_own_histogram():
    plan, burst = small_plan(calibration="on-chip"), Burst(SignalSource.SINE, 768, step=5 << 8)
    with connect(plan, "sim://") as board:
        # The samples are whole periods, so it does not matter which one is counted first.
        expected = np.bincount(golden.trace(plan, board.emulation.words(burst)).index, minlength=17)
        assert board.histogram(burst).tolist() == expected.tolist()
        assert gather(board, 256).sum() == 256
        with pytest.raises(InputError, match="multiple of 256"):
            gather(board, 1000)


def test_the_pins_own_bits_can_be_recorded(board, port):
    port.set_pins(0xA5C3)
    assert to_integers(capture(board, bits=True, samples=5).words) == [0xA5C3] * 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "noise"}, "one of ramp, sine, pins"),
        ({"source": "sine", "samples": 1000}, "power of two"),
        ({"source": "ramp", "samples": 0}, "power of two"),
        ({"source": "ramp", "every": 2}, "only pins"),
        ({"samples": 33}, "buffer holds 32"),
        ({"samples": 0}, "at least 1"),
        ({"source": "rc"}, "no RC source"),
        ({"source": "ramp", "bits": True}, "only the pins"),
        ({"every": 0}, "from 1 to 65536"),
    ],
)
def test_impossible_captures_are_refused(board, options, message):
    with pytest.raises(InputError, match=message):
        capture(board, **options)


def test_a_table_for_another_core_is_refused(board):
    with pytest.raises(InputError, match="different core"):
        board.upload(small_plan(code_bits=9))


def test_a_plain_core_says_what_it_lacks():
    plan = small_plan(calibration="none")
    with connect(plan, "sim://") as board:
        with pytest.raises(InputError, match='calibration = "table"'):
            board.upload(plan)
        with pytest.raises(InputError, match=r"\[board\] pins"):
            capture(board, "pins")


def test_the_simulated_board_needs_icarus(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingToolError, match="install iverilog"), connect(PLAN, "sim://"):
        pass
