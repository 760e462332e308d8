import json
import shutil
import tomllib
from pathlib import Path

from independent_chip import plain_scores
from support import run_cli

from stochadc.model.compiler import compile_plan
from stochadc.model.evaluation import evaluate

PART = """
[array]
range = [0.7, 1.5]
bow = 0.003
inverted = true
[offsets]
sigma = [[0.7, 0.06], [1.1, 0.03], [1.5, 0.05]]
mean = [[0.7, -0.001], [1.5, -0.02]]
noise = 0.002
shared = 0.012
stuck = 0.005
[timing]
frequency = 250e6
jitter = 4e-12
skew = 20e-12
level_skew = 10e-12
[backend]
family = "ecp5"
"""


def test_from_measured_offsets_to_a_spec_that_holds_on_other_chips(tmp_path):
    offsets = Path(shutil.copy(Path(__file__).parents[1] / "inputs" / "offsets_cadence.csv", tmp_path / "mc #1 é.csv"))
    options = ("--offsets", offsets.name, "--column", "vos", "--range", -0.3, 0.3, "--json", "-o", "my spec.toml")
    result = run_cli("design", "--enob", 4, *options, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    chosen, plan = json.loads(result.stdout), compile_plan(tmp_path / "my spec.toml")
    assert all(chosen[key] == getattr(plan, key) for key in ("comparators", "window", "code_bits"))
    assert chosen["runners_up"] and all(
        10 * other["comparators"] + other["cells"] >= 10 * plan.comparators + chosen["cells"]
        for other in chosen["runners_up"]
    )
    # Enough, and not wastefully more.
    assert 0.9 <= evaluate(plan, samples=100, chips=600, seed=77, target_enob=4).chip_yield.value < 0.995


def test_a_partial_spec_with_every_effect_gives_a_design_that_holds_on_independent_chips(tmp_path):
    (tmp_path / "part.toml").write_text(PART)
    result = run_cli("design", "--from", "part.toml", "--sndr", 22, "-o", "adc.toml", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    written = tomllib.loads((tmp_path / "adc.toml").read_text())
    assert all(written[name].items() >= section.items() for name, section in tomllib.loads(PART).items())
    written["array"]["inverted"] = False
    assert 0.88 <= (plain_scores(written, compile_plan(written), 200, sine=True, samples=600) >= 22).mean() < 1


def test_the_partial_spec_is_never_replaced(tmp_path):
    (tmp_path / "part.toml").write_text(PART)
    result = run_cli("design", "--from", "part.toml", "--enob", 4, "-o", "./part.toml", cwd=tmp_path)
    assert (result.returncode, (tmp_path / "part.toml").read_text()) == (2, PART)
    assert "would replace an input" in result.stderr
