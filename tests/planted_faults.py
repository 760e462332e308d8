"""Putting faults into generated Verilog, by way of the top module's ports alone."""

import re


def plant(verilog, port, expression, extra=""):
    """`port` becomes `expression`, in which GOOD is the value that it would have had."""
    start = re.search(r"^module .*?;", verilog, re.M | re.S).end()
    end = verilog.index("endmodule", start)
    inner = f"inner_{port}"
    body = re.sub(rf"(?<![\w.\\$]){port}(?![\w$])", inner, verilog[start:end])
    body = re.sub(rf"^(\s*(?:input|output) (?:\S+ )?){inner};", rf"\g<1>{port};", body, flags=re.M)
    faulty, good = (port, inner) if port.startswith("o_") else (inner, port)
    return f"{verilog[:start]}{body}{extra}\nassign {faulty} = {expression.replace('GOOD', good)};\n{verilog[end:]}"


def after_clocks(count):
    """Verilog for `extra` that raises the wire `late` once this many clocks have passed."""
    return f"integer age = 0; always @(posedge clk) age <= age + 1; wire late = age >= {count};"
