import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from stochadc.sim import verilator

pytestmark = pytest.mark.verilator
MAIN = '#include "Vtop.h"\nint main() { Vtop top; top.eval(); return top.y; }'


def test_programs_are_built_once_for_each_content_even_by_concurrent_runs(tmp_path, monkeypatch):
    (cache := tmp_path / "cache").mkdir()
    # Verilator's own library is slow to compile and not what is tested here.
    for runtime in verilator.cache_folder().glob("*/"):
        shutil.copytree(runtime, cache / runtime.name)
    builds, make = [], verilator._make
    monkeypatch.setattr(verilator, "cache_folder", lambda: cache)
    monkeypatch.setattr(verilator, "_make", lambda *args, **kwargs: (builds.append(1), make(*args, **kwargs)))

    def result(name, value):
        (folder := tmp_path / name).mkdir()
        (folder / "value.vh").write_text(f"`define VALUE {value}\n")
        (folder / "a.v").write_text('`include "value.vh"\nmodule a(output [3:0] y); assign y = `VALUE; endmodule\n')
        verilator.compile_program([folder / "a.v"], "a", MAIN, folder / "program")
        return subprocess.run([folder / "program"], check=False).returncode

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(result, ["one", "two", "three"], [5, 5, 5])) == [5, 5, 5]
    assert len(builds) == 1
    assert (result("changed", 6), len(builds)) == (6, 2)

    for file in [*cache.glob("*.program"), *cache.glob("*/verilated_threads.o")]:
        file.write_bytes(file.read_bytes()[:1000])
    assert (result("cut_short", 6), result("mended", 6), len(builds)) == (6, 6, 3)

    (other := tmp_path / "verilator").write_text(f'#!/bin/sh\nexec "{shutil.which("verilator")}" "$@"\n')
    other.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert (result("installed_elsewhere", 6), len(builds)) == (6, 4)
