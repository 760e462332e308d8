"""Putting faults into generated Verilog."""

import re


def plant(verilog, port, expression, extra=""):
    """`port` of the first module becomes `expression`, in which GOOD is the value that it would have had."""
    head = re.search(r"^module .*?^\);", verilog, re.M | re.S)
    end, inner = verilog.index("endmodule", head.end()), f"planted_{port}"
    declared = re.search(rf"(input |output) (reg |wire) (\S+ )?{port}\b", head[0])
    body = re.sub(rf"(?<![\w.]){port}\b", inner, verilog[head.end() : end])
    faulty, good = (port, inner) if declared[1] == "output" else (inner, port)
    return (
        verilog[: head.end()].replace(declared[0], declared[0].replace(" reg ", " wire"), 1)
        + f"\n{declared[2]} {declared[3] or ''}{inner};{body}{extra}\n"
        + f"assign {faulty} = {expression.replace('GOOD', good)};\n{verilog[end:]}"
    )


def never_reset(verilog, register):
    """The first register of this name ignores reset."""
    faulty, count = re.subn(rf"if \(\w*rst\) {register} <= [^;]*;\s*else ", "", verilog, count=1)
    assert count
    return faulty


def after_clocks(count):
    """Verilog for `extra` that raises the wire `late` once this many clocks have passed."""
    return f"integer age = 0; always @(posedge clk) age <= age + 1; wire late = age >= {count};"
