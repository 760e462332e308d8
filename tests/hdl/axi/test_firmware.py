"""The C header, run against two wrappers under Verilator."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import make_plan

from stochadc.hdl.axi.firmware import c_array
from stochadc.hdl.axi.registers import REGISTERS, register_table
from stochadc.hdl.export import generate
from stochadc.model import golden
from stochadc.model.chip import Chip
from stochadc.model.compiler import with_table
from stochadc.model.compiler.pruned_plan import best_mask, with_mask
from stochadc.model.errors import InputError
from stochadc.model.run_rules import RunStatus, ramp_codes
from stochadc.model.self_calibration import self_calibrate
from stochadc.model.table_port import table_entries
from stochadc.model.words import to_integers
from stochadc.sim.verilator import compile_program

HERE = Path(__file__).parent
LOW, HIGH, PERIOD = -1.5, 8.5, 1000


def data_words(plan, words):
    codes, clipped = golden.convert(plan, words)
    return codes.astype(np.int64) | clipped.astype(np.int64) << 29 | 1 << 31


@pytest.mark.verilator
def test_firmware_drives_the_wrappers(tmp_path):
    adc, other = (make_plan(8, 5, calibration="on-chip", lanes=lanes) for lanes in (2, 1))
    pruned, chip = make_plan(8, 5, calibration="prune", keep=15), Chip.draw(adc, 1)
    assert adc.fingerprint == other.fingerprint
    for top, plan in (("other", other), ("adc", adc), ("pruned", pruned)):
        generate(plan, tmp_path / top, top=top, axi=True)
        shutil.copy(tmp_path / top / f"{top}_axi.h", tmp_path)
    loaded, masked = with_table(adc, np.linspace(7.5, -0.5, 41)), with_mask(pruned, best_mask(pruned, chip.thresholds))
    (tmp_path / "chip_table.h").write_text(c_array(loaded, "chip_table"))
    (tmp_path / "chip_mask.h").write_text(c_array(masked, "chip_mask"))
    burst = chip.sample(np.linspace(-9, 16, 13))
    triangle = chip.sample(LOW + (HIGH - LOW) * np.abs(2 * (np.arange(PERIOD) + 0.25) / PERIOD - 1))
    signals = [f"#define {name} {value}" for name, value in (("LOW", LOW), ("HIGH", HIGH), ("PERIOD", PERIOD))]
    for name, words in (("burst", burst), ("triangle", triangle)):
        signals.append(f"static const uint64_t {name}[] = {{{', '.join(map(str, to_integers(words)))}}};")
    (tmp_path / "signals.h").write_text("\n".join(signals))

    strictly = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-fsyntax-only"]
    subprocess.run(["cc", *strictly, f"-I{tmp_path}", f"-DPERIOD={PERIOD}", HERE / "firmware.c"], check=True)
    subprocess.run(["cc", *strictly, "-include", tmp_path / "adc_axi.h", "-xc", "/dev/null"], check=True)
    # Programs are cached by the text of `main`, so that must hold everything.
    main = (HERE / "system.cpp").read_text().replace('#include "firmware.c"', (HERE / "firmware.c").read_text())
    for header in tmp_path.glob("*.h"):
        main = main.replace(f'#include "{header.name}"', header.read_text())
    sources = [tmp_path / top / f"{top}{end}.v" for top in ("adc", "pruned") for end in ("", "_axi")]
    compile_program([HERE / "system_top.v", *sources], "system_top", main, tmp_path / "program")
    printed = subprocess.run([tmp_path / "program"], capture_output=True, text=True, check=True).stdout

    indices, ramp = golden.trace(adc, triangle).index, ramp_codes(adc, LOW, HIGH)
    learned = self_calibrate(adc, np.tile(indices, 10), ramp).plan
    assert learned is not adc and ramp[0] < 0
    assert {name: list(map(float, numbers)) for name, *numbers in map(str.split, printed.splitlines())} == {
        "matches": [1, 1, 0, 0],
        "loads": [1, 1],
        "samples": data_words(loaded, burst).repeat(2).tolist(),
        "volts": [round(float(loaded.volts(golden.convert(loaded, burst)[0][6])), 9)],
        "pruned_samples": data_words(masked, burst).tolist(),
        "reverts": [1, 1],
        "reverted": table_entries(adc).tolist(),
        "silence": [RunStatus.ABORTED],
        "bad_ends": [0, 0, 0],
        "ends": list(ramp),
        "too_wide": [RunStatus.REFUSED],
        "wrong_span": [RunStatus.REFUSED],
        "kept": table_entries(adc).tolist(),
        "run": [0, RunStatus.DONE, 1],
        "learned": table_entries(learned).tolist(),
        "gather": [RunStatus.DONE],
        "bins": (3 * np.bincount(indices, minlength=41)).tolist(),
    }


@pytest.mark.parametrize(("calibration", "name"), [("none", "table"), ("table", "9lives"), ("table", "a[1]; int b")])
def test_a_c_array_needs_something_to_load_and_a_c_name(calibration, name):
    with pytest.raises(InputError):
        c_array(make_plan(4, 2, calibration=calibration), name)


def test_registers_do_not_overlap_and_the_manual_lists_them():
    assert len({register.offset for register in REGISTERS}) == len(REGISTERS)
    names = [field.name for register in REGISTERS for field in register.fields]
    assert len(set(names)) == len(names)
    for register in REGISTERS:
        used = sum(field.mask for field in register.fields)
        assert used < 2**32 and used.bit_count() == sum(field.width for field in register.fields)
    assert register_table() in (HERE.parents[2] / "docs" / "integration.md").read_text(encoding="utf-8")
