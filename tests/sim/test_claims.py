"""`prove` also plants each claim's faults, and fails unless the solver finds them."""

import pytest
from support import OSU_CELLS, make_spec

from stochadc.hdl.banking import Banking
from stochadc.hdl.families import FAMILIES
from stochadc.hdl.logic.heap import Layout
from stochadc.model.errors import CheckError, InputError
from stochadc.proving import prove
from stochadc.sim.claims import axi, datapath
from stochadc.sim.claims.claim import Fault


@pytest.mark.parametrize("family", ["ice40", "xc7"])
def test_counts_are_sums(family):
    prove(datapath.counts_are_sums(FAMILIES[family].fabric, levels=3, redundancy=13, selected=2))


def test_coarse_is_a_sum():
    prove(datapath.coarse_is_a_sum(FAMILIES["ecp5"].fabric, levels=21))


@pytest.mark.parametrize(
    ("family", "voters", "stride"), [("ecp5", 3, 1), ("ecp5", 3, 2), ("xc7", 5, 2), ("ice40", 7, 1)]
)
def test_votes_select_live_levels(family, voters, stride):
    sizes = {"steps": 23, "window": 3, "redundancy": 4, "voters": voters, "stride": stride}
    prove(datapath.votes_select_live_levels(FAMILIES[family].fabric, **sizes))


def test_sorted_votes_are_steps():
    prove(datapath.sorted_votes_are_steps(FAMILIES["generic"].fabric, levels=13, window=4))


@pytest.mark.parametrize(("fold", "in_order"), [(False, True), (True, False)])
def test_window_is_indexing(fold, in_order):
    banking = Banking(levels=19, window=5, fold=fold, in_order=in_order)
    prove(datapath.window_is_indexing(FAMILIES["generic"].fabric, banking, redundancy=5))


def test_window_is_indexing_when_a_lut_selects_among_four():
    banking, fabric = Banking(levels=19, window=2, fold=False, in_order=False), FAMILIES["xc7"].fabric
    assert banking.sizes(fabric) == [8, 4, 2]
    prove(datapath.window_is_indexing(fabric, banking, redundancy=3))


def test_window_is_indexing_when_a_rough_q_starts_it():
    banking = Banking(levels=19, window=5, fold=False, in_order=False, rough=Layout((0, 1, 1, 2, 2, 3, 3)))
    assert banking.decoders(FAMILIES["generic"].fabric)[0].rough_bits
    prove(datapath.window_is_indexing(FAMILIES["generic"].fabric, banking, redundancy=3))


@pytest.mark.parametrize(
    "spec",
    [
        make_spec(5, 3, window=4, weight_bits=2),
        make_spec(5, 2, window=2, select="fold", estimator="linear", array={"inverted": True, "reversed": True}),
        make_spec(3, 2, window=2, calibration="table", code_bits=3),
        make_spec(6, 3, window=2, select="vote", weights="unit", voters=3),
        make_spec(6, 3, window=3, select="vote", stride=2, code_bits=5),
        make_spec(3, 3, calibration="prune", keep=5),
        make_spec(4, 3, window=2, select="vote", code_bits=4, liberty=OSU_CELLS, mhz=700),
        make_spec(4, 3, window=2, weights="unit", code_bits=4, liberty=OSU_CELLS, mhz=600),
    ],
)
def test_core_is_plain(spec):
    prove(datapath.core_is_plain(spec))


def test_valid_keeps_latency():
    prove(datapath.valid_keeps_latency("16x8"))


def test_lite_port_keeps_the_rules():
    prove(axi.lite_port_keeps_the_rules())


def test_stream_keeps_the_rules():
    prove(axi.stream_keeps_the_rules())


def test_queue_loses_only_what_it_reports():
    prove(axi.queue_loses_only_what_it_reports(depth=2, clocks=11))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"clocks": 1}, CheckError, "neither a proof"),
        ({"faults": [Fault("dut", r"\w+_q\d+", "{}")]}, CheckError, "still holds"),
        ({"faults": [Fault("dut", "absent")]}, InputError, "no register"),
    ],
)
def test_a_shallow_induction_or_a_harmless_fault_is_no_success(change, error, message):
    claim = datapath.coarse_is_a_sum(FAMILIES["generic"].fabric, levels=9)
    vars(claim).update(change)
    with pytest.raises(error, match=message):
        prove(claim)
