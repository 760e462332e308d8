"""Comparators for ngspice whose true offsets are known."""

from pathlib import Path

STRONGARM = Path(__file__).parents[1] / "examples" / "spice" / "strongarm.sp"


def behavioural(folder, offset="draw", output="1.8 * u(margin)", *, pins="inp inn out", name="comparator.sp"):
    """`draw` is the instance's own normal number, and `margin` the input less the reference and the offset."""
    output = output.replace("margin", f"(v(inp) - v(inn) - {offset})").replace("draw", "v(draw)")
    path = folder / name
    path.write_text(f".subckt ideal {pins}\nvdraw draw 0 {{agauss(0, 1, 1)}}\nbout out 0 v = {output}\n.ends\n")
    return path
