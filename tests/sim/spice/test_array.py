import numpy as np
import pytest
from spice_support import STRONGARM, behavioural
from support import make_spec

from stochadc import read_words, verify
from stochadc.model.errors import CheckError, InputError
from stochadc.model.words import unpack
from stochadc.sim.spice.array import spice_array

SPEC = make_spec(4, 2, 0.03, array={"first": 0.9, "spacing": 0.1})


@pytest.mark.parametrize("signal", ["ramp", "sine"])
def test_ideal_comparators_give_the_thermometer_code_of_an_uneven_ladder(signal, tmp_path):
    spec = make_spec([0.2, 0.3, 0.7, 0.75], 2, 0.03, array={"inverted": True, "reversed": True})
    run = spice_array(behavioural(tmp_path, "0.013"), spec, signal=signal, ends=(0.1, 0.9), samples=150)
    expected = run.volts[:, None] > np.repeat([0.2, 0.3, 0.7, 0.75], 2) + 0.013
    assert np.array_equal(unpack(run.words, 8), ~expected[:, ::-1]) and not run.unresolved


def test_one_seed_is_one_chip_all_through_a_long_record(tmp_path):
    netlist = behavioural(tmp_path, "0.03 * draw")
    first, other = (unpack(spice_array(netlist, SPEC, ends=(0.7, 1.4), samples=200, seed=s).words, 8) for s in (1, 2))
    assert (np.diff(first.astype(int), axis=0) >= 0).all()
    assert len(set(first.sum(axis=0))) > 4 and not np.array_equal(first, other)


def test_unresolved_decisions_are_counted(tmp_path):
    run = spice_array(behavioural(tmp_path, "0", "0.9 + 0.9 * tanh(50 * margin)"), SPEC, samples=60)
    near = np.abs(run.volts[:, None] - np.repeat([0.9, 1.0, 1.1, 1.2], 2)) < np.arctanh(0.5) / 50
    assert run.unresolved == near.sum() > 0


def test_kickback_shows_on_a_weak_ladder_and_the_bits_replay_through_the_core(tmp_path):
    firm, weak = (spice_array(STRONGARM, SPEC, samples=30, ladder_ohms=ohms, tap_farads=0) for ohms in (10, 1e6))
    assert not np.array_equal(firm.words, weak.words)
    firm.save(tmp_path / "bits.csv")
    assert np.array_equal(np.concatenate(list(read_words(tmp_path / "bits.csv", SPEC))), firm.words)
    assert verify(SPEC, capture=tmp_path / "bits.csv", simulator="amaranth").samples == 30


@pytest.mark.parametrize(
    ("output", "options", "error", "message"),
    [
        ("1.8 * u(-margin)", {}, CheckError, "do not rise"),
        ("0.9", {}, CheckError, "did not settle"),
        ("1.8 * u(margin) + ln(1 - time * 1e7)", {}, CheckError, "stopped before the end"),
        ("1", {"samples": 10**7}, InputError, "`samples`"),
        ("1", {"signal": "square"}, InputError, "ramp or sine"),
    ],
)
def test_a_run_that_is_no_conversion_is_refused(output, options, error, message, tmp_path):
    with pytest.raises(error, match=message):
        spice_array(behavioural(tmp_path, "0", output), SPEC, **{"samples": 16} | options)
