from support import make_spec

from stochadc.proving import prove
from stochadc.sim.claims.calibration import tables_switch_whole


def test_tables_switch_whole():
    prove(tables_switch_whole(make_spec(1, 2, calibration="table", code_bits=2)))
