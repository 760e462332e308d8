"""Whatever goes wrong on the line gives a clear error or the right answer, and the next command works."""

import os
import random
import select
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import serial
from board_support import FaultyLine, random_table, small_plan

from stochadc.boards.client import BoardClient, connect
from stochadc.boards.emulation import Burst
from stochadc.boards.link import Link, LinkError, frame, request_frame, unescape
from stochadc.boards.protocol import Command, SignalSource
from stochadc.boards.self_test import self_test
from stochadc.boards.simulated import SimulatedPort, simulated_design
from stochadc.model import golden
from stochadc.model.errors import CheckError, InputError

PLAN = small_plan()
# Its phase and step are the flag and the escape byte.
BURST = Burst(SignalSource.RAMP, 5, phase=0x7E7D, step=0x7D7E)


@pytest.fixture(scope="module")
def line():
    with FaultyLine(simulated_design(PLAN)) as port:
        yield port


@pytest.fixture
def board(line):
    random.seed(0)  # of the tags, which decide the CRCs and so where the escapes fall
    line.sent_at, line.heard_at, line.replacement = None, None, b""
    return BoardClient(PLAN, line)


def records_correctly(board):
    expected = golden.trace(PLAN, board.emulation.words(BURST)).index
    return board.record(BURST)["index"].tolist() == expected.tolist()


def test_frame_has_the_published_check_value_and_escapes():
    assert frame(b"123456789") == b"~123456789\x29\xb1~"
    assert frame(b"~}").startswith(b"~}^}]")
    assert unescape(frame(bytes(range(256)))[1:-1])[:-2] == bytes(range(256))


@pytest.mark.parametrize("replacement", [b"", b"\x55", b"~", b"}"], ids=["lost", "changed", "flag", "escape"])
@pytest.mark.parametrize(("direction", "bytes_in_frame"), [("sent_at", 19), ("heard_at", 16)])
def test_a_bad_byte_anywhere(board, line, direction, bytes_in_frame, replacement):
    errors = []
    for place in range(bytes_in_frame):
        setattr(line, direction, place)
        line.replacement = replacement
        try:
            assert records_correctly(board)
        except LinkError as error:
            errors.append(str(error))
        assert getattr(line, direction) is None
        assert records_correctly(board)
    # Only the flags, and a byte that was replaced by itself, can go unnoticed.
    assert len(errors) >= bytes_in_frame - 7
    assert all("a byte was lost or changed" in error for error in errors), errors
    assert ("damaged request" in errors[0]) == (direction == "sent_at")


def test_a_byte_lost_in_an_upload_leaves_the_old_table(board, line):
    old, new = random_table(PLAN, 1), random_table(PLAN, 2)
    board.upload(old)
    line.sent_at = 100
    with pytest.raises(CheckError, match="old one stays in force"):
        board.upload(new)
    assert np.array_equal(board.read_table().output.table, old.output.table)
    board.upload(new)
    assert np.array_equal(board.read_table().output.table, new.output.table)


ABANDONED = {
    "half a request": request_frame(Command.IDENTIFY)[:7],
    "a long reply": request_frame(Command.CAPTURE, last=4095, tag=7),
    "a capture that takes minutes": request_frame(Command.CAPTURE, last=4095, argument={"burst": {"skipped": 65535}}),
    "half an upload": request_frame(Command.START_TABLE) + 5 * request_frame(Command.WRITE_ENTRY),
    "a terminal's typing": b"AT\r\nhelp\r\n" * 9 + b"}",
}


@pytest.mark.parametrize("left", ABANDONED)
def test_what_an_interrupted_program_left_does_not_trouble_the_next(board, line, left):
    line.write(ABANDONED[left])
    line.read(20 if left == "a long reply" else 0)
    board = BoardClient(PLAN, line)
    assert records_correctly(board)
    board.upload(random_table(PLAN, 3))


def test_unknown_command_is_refused(line):
    assert Link(line).ask(99) is None


def test_an_echo_is_not_taken_for_a_board():
    with pytest.raises(LinkError, match="no reply to this request"), connect(PLAN, "loop://", timeout=0.01):
        pass


def test_endless_text_is_not_waited_out():
    class Chatter:
        name = "chatter"

        def write(self, data):
            pass

        def read(self, size):
            return (b"login: " * size)[:size]

    with pytest.raises(LinkError, match="no reply to this request"):
        BoardClient(PLAN, Chatter())


@contextmanager
def pseudo_terminal():
    far_end, device = os.openpty()
    try:
        yield far_end, os.ttyname(device)
    finally:
        os.close(far_end)
        os.close(device)


@contextmanager
def board_on(far_end, port):
    stop = threading.Event()

    def relay():
        while not stop.is_set():
            os.write(far_end, reply := port.read(64))
            if select.select([far_end], [], [], 0 if reply else 0.05)[0]:
                port.write(os.read(far_end, 4096))

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_a_silent_device_and_then_a_board_on_it():
    with pseudo_terminal() as (far_end, device):
        with pytest.raises(LinkError, match=f"{device}: no answer"), connect(PLAN, device, timeout=0.01):
            pass
        with SimulatedPort(simulated_design(PLAN)) as port, board_on(far_end, port):
            with connect(PLAN, device, timeout=300) as board:
                board.upload(random_table(PLAN, 4))
            with connect(PLAN, device, timeout=300) as board:
                assert self_test(board).table == "uploaded"


def test_a_device_that_is_unplugged():
    with pseudo_terminal() as (far_end, device), serial.Serial(device) as port:
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), far_end)
        with pytest.raises(LinkError, match="the port failed"):
            BoardClient(PLAN, port)


def test_a_device_that_another_program_holds():
    with pseudo_terminal() as (_, device), serial.Serial(device, exclusive=True):
        with pytest.raises(InputError, match="another program"), connect(PLAN, device):
            pass
