import pytest
from support import run_cli

from stochadc.model.compiler import compile_plan
from stochadc.model.errors import InputError
from stochadc.model.spec.file import load_spec, preset_names

CLEAN = """
[array]
levels = 8
first = 0.1
spacing = 0.025
redundancy = 4

[offsets]
distribution = "normal"
sigma = 0.025
"""


def write(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "my spec.toml"
    path.write_bytes(text.encode(encoding))
    return path


VOTE = '[backend]\nselect = "vote"\n'


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_compiles(name):
    assert compile_plan(name).code_bits >= 1


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[array]", "[Array]").replace("sigma", "SIGMA").replace("normal", " Normal"),
        CLEAN.replace("normal", "gaussian"),
        CLEAN.replace("levels = 8", "levels = 8.0").replace("0.025", "25e-3"),
        CLEAN.replace("levels = 8", 'levels = "8"').replace("0.1", '"0.1"'),
    ],
)
def test_other_ways_of_typing_give_the_same_spec(tmp_path, text):
    assert load_spec(write(tmp_path, text)) == load_spec(write(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("levels = 8", "levels = 0", r"array\.levels = 0: must be greater than or equal to 1"),
        ("levels = 8", "levels = true", r"array\.levels = true: must be a number"),
        ("levels = 8", "levels = 8.5", r"array\.levels = 8\.5: must be a valid integer"),
        ("levels = 8", "levels = 60000", r"array\.redundancy = 4: .*240000.*65536"),
        ("levels = 8", "levels = [0.2, 0.1]", r"array\.levels = \[0\.2, 0\.1\]: must run from the lowest"),
        ("levels = 8", "levels = [0.1, 0.2]", r"array\.first = 0\.1: leave it out"),
        ("spacing = 0.025", "", r"array\.spacing is missing"),
        ("redundancy", "redundnacy", r"array\.redundnacy = 4: unknown key; allowed are .*redundancy"),
        ("first = 0.1", "range = [1, 0]", r"array\.range = \[1\.0, 0\.0\]: must be \[low, high\]"),
        ("first = 0.1", "range = [1]", r"array\.range = \[1\]: must be \[low, high\]"),
        ("sigma = 0.025", "sigma = nan", r"offsets\.sigma = NaN: must be a finite number"),
        ("sigma = 0.025", "sigma = -1", r"offsets\.sigma = -1: must be greater"),
        ("sigma = 0.025", 'sigma = "25 mV"', r'offsets\.sigma = "25 mV": must be a valid number'),
        ("sigma = 0.025", "sigma = 0,025", r"not a TOML spec.*line 10.*sigma = 0,025"),
        ("sigma = 0.025", "sigma = 1\nSigma = 2", r"'Sigma' is given twice"),
        ('"normal"', '"cauchy"', r'offsets\.distribution = "cauchy": must be .*logistic'),
        ("sigma = 0.025", "sigma = [0.1, 0.2]", r"offsets\.sigma = 0\.1: must be a number, or a list of \[reference"),
        ("sigma = 0.025", "sigma = [[1, 2, 3]]", r"offsets\.sigma = \[1, 2, 3\]: must be a number, or a list"),
        ("sigma = 0.025", "sigma = [[1, 0.1], [0, 0.1]]", r"offsets\.sigma = .*the references must rise"),
        ("sigma = 0.025", "sigma = [[0, 0.1], [1, 0]]", r"offsets\.sigma = 0: must be greater"),
        ("sigma = 0.025", "sigma = 0.025\nstuck = 2", r"offsets\.stuck = 2: must be less than or equal to 0\.5"),
        ("sigma = 0.025", 'sigma = 0.025\nfile_unit = "mV"', r"offsets\.file_unit = .*there is no file"),
        ("first = 0.1", 'unit = "V */"', r'array\.unit = "V \*/": must be 1 to 8 letters'),
        ("first = 0.1", 'unit = "V\\n"', r"array\.unit = .*must be 1 to 8 letters"),
        ("[offsets]", "[timing]\njitter = 1e-12\n[offsets]", r"timing\.frequency is missing"),
        ("[offsets]", "[timing]\nfrequency = 1e8\nskew = 10\n[offsets]", r"timing\.skew = 10\.0: is in seconds"),
        ("[offsets]", "[ofsets]", r"ofsets = .*unknown section; allowed are .*offsets"),
        ("[offsets]", "[backend]\nwindow = 9\n[offsets]", r"backend\.window = 9: must be from 1 to .* 8"),
        ("[offsets]", "[backend]\nstride = 2\n[offsets]", r'stride = 2: .*belongs to select = "vote"'),
        ("[offsets]", f"{VOTE}window = 4\nstride = 4\n[offsets]", r"stride = 4: must be 1, or less than the window"),
        ("[offsets]", f"{VOTE}voters = 1\nstride = 2\n[offsets]", r"stride = 2: needs 3 voters"),
        ("[offsets]", f"{VOTE}weight_bits = 3\nstride = 2\n[offsets]", r"weight_bits = 3: .*stride = 2 has unit"),
        ("[offsets]", '[backend]\nestimator = "detect"\n[offsets]', r"detect\.symbols is missing"),
        ("[offsets]", '[backend]\nestimator = "mmse"\nweights = "likelihood"\n[offsets]', r'weights = .*needs "unit"'),
    ],
)
def test_bad_spec_names_the_key_the_value_and_what_is_allowed(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message) as error:
        load_spec(write(tmp_path, CLEAN.replace(old, new)))
    assert "\n" not in str(error.value)


def test_other_encodings_are_named(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        load_spec(write(tmp_path, CLEAN, "utf-16"))


def test_missing_file_lists_the_presets():
    with pytest.raises(InputError, match=r"no such spec file.*32x32"):
        load_spec("32x33")


def test_files_are_found_beside_the_spec(tmp_path):
    path = write(tmp_path, CLEAN.replace("sigma = 0.025", 'file = "mc.csv"'))
    assert load_spec(path).offsets.file == tmp_path / "mc.csv"


def test_changes_set_and_restore_keys():
    spec = load_spec("32x32", {"backend.window": None, "array.redundancy": 5})
    assert (spec.backend.window, spec.array.redundancy) == (None, 5)
    assert load_spec(spec, {"backend.lanes": 2}).array == spec.array


def test_bad_spec_is_one_line_and_writes_nothing(tmp_path):
    result = run_cli("generate", write(tmp_path, CLEAN.replace("= 4", "= -4")), "-o", tmp_path / "out")
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert "array.redundancy = -4" in result.stderr
    assert not (tmp_path / "out").exists()
