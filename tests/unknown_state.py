"""Verilog as an ASIC flow sees it."""

import re


def powered_up_unknown(verilog):
    """No register and no memory has an initial value."""
    stripped, count = re.subn(r"^( *reg .*?) = \d+'h\w+;$", r"\1;", verilog, flags=re.M)
    assert count
    return re.sub(r"^ *initial begin\n( *storage\[.*\n)* *end\n", "", stripped, flags=re.M)
