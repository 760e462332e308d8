import os
import time

import pytest

from stochadc.hdl import tools
from stochadc.model.errors import CheckError, InputError


def alive(pid):
    state = tools.run(["ps", "-o", "stat=", "-p", pid]).stdout.strip()
    return bool(state) and not state.startswith("Z")


def test_a_tool_that_loops_ends_in_a_message_and_takes_its_children_along(tmp_path, monkeypatch):
    monkeypatch.setenv(tools.TIME_LIMIT, "2")
    with pytest.raises(CheckError, match=f"sh was stopped after 2 s; set {tools.TIME_LIMIT}"):
        tools.run(["sh", "-c", "sleep 600 & echo $! > child; wait"], tmp_path)
    monkeypatch.delenv(tools.TIME_LIMIT)
    child = (tmp_path / "child").read_text().strip()
    assert alive(str(os.getpid()))
    assert any(not alive(child) or time.sleep(0.1) for _ in range(100))


def test_input_goes_in_and_both_streams_come_out():
    result = tools.run(["sh", "-c", "cat; echo error: two >&2; exit 3"], text="one\n")
    assert (result.returncode, result.stdout, tools.cause(result.stdout)) == (3, "one\nerror: two\n", "error: two")


@pytest.mark.parametrize("limit", ["0", "soon", "-1"])
def test_a_bad_time_limit_is_named(limit, monkeypatch):
    monkeypatch.setenv(tools.TIME_LIMIT, limit)
    with pytest.raises(InputError, match=tools.TIME_LIMIT):
        tools.run(["true"])
