"""Verilog as an ASIC flow sees it."""

import re


def powered_up_unknown(verilog):
    """No register and no RAM has an initial value, in any family. A ROM keeps its contents."""

    def kept(block):
        name = re.search(r"(\w+)\[0\] =", block[0])
        return block[0] if name and not re.search(rf"\b{name[1]}\[.*\] <=", verilog) else ""

    return re.sub(r"^ *initial begin\n(?: *\S+ =[^;]*;\n)+ *end\n", kept, verilog, flags=re.M)
