"""Writes a minimum-size StrongARM comparator on SkyWater's sky130 mismatch models, as one netlist.

python examples/spice/sky130.py PDK out/sky130.sp

PDK is any folder that holds SkyWater's sky130_fd_pr library (Apache-2.0). ngspice reads every model again for each
run, so only the size bin and the parameters that this comparator uses are copied.
"""

import re
import sys
from pathlib import Path

from stochadc.model.output_files import write_files

WIDTH, LENGTH = 0.42, 0.15  # micrometres
DEVICES = ("nfet", "pfet")
_PARAMETER = re.compile(r"(\w+)\s*=\s*(\{[^}]*\}|'[^']*'|\S+)")


def statements(pdk: Path, name: str) -> list[str]:
    """A file's lines in lower case, with continuations joined and comments dropped."""
    files = [file for file in pdk.rglob(name) if "combined_models" not in file.parts]
    if not files:
        sys.exit(f"{pdk}: holds no {name}; is it sky130_fd_pr?")
    text = re.sub(r"^\*.*\n|[;$].*", "", files[0].read_text(encoding="latin-1").lower(), flags=re.M)
    return re.sub(r"\n\s*\+", " ", text).splitlines()


def is_in_use(model: str) -> bool:
    limits = {name: 1e6 * float(value) for name, value in re.findall(r"\b([lw]m(?:in|ax)) *= *(\S+)", model)}
    return all(
        limits[f"{side}min"] <= size + 1e-6 < limits[f"{side}max"]
        for side, size in zip("wl", (WIDTH, LENGTH), strict=True)
    )


def models(pdk: Path) -> list[str]:
    lines, known = [], {"mc_mm_switch": "1", "mc_pr_switch": "0"}
    shared = ["all.spice", "invariant.spice", "lod.spice"]
    for device in DEVICES:
        prefix = f"sky130_fd_pr__{device}_01v8"
        own = statements(pdk, f"{prefix}__tt.pm3.spice")
        start = next(number for number, line in enumerate(own) if line.split()[:2] == [".subckt", prefix])
        body = own[start : next(number for number in range(start, len(own)) if own[number].startswith(".ends")) + 1]
        lines += [line for line in body if not line.startswith(".model") or is_in_use(line)]
        shared += [f"{prefix}__tt.corner.spice", f"{prefix}__mismatch.corner.spice"]
    for name in shared:
        for line in statements(pdk, name):
            known |= _PARAMETER.findall(line) if line.startswith(".param") else ()
    used = set(re.findall(r"\w+", " ".join(re.findall(r"\{.*?\}", " ".join(lines)))))
    return [f".param {name}={value}" for name, value in known.items() if name in used and "_" in name] + lines


def netlist(pdk: Path) -> str:
    """The example beside this script, with sky130's transistors in place of its own."""
    example = Path(__file__).with_name("strongarm.sp").read_text(encoding="utf-8")
    [circuit] = re.findall(r"^\.subckt strongarm .*?^\.ends", example, re.M | re.S)
    circuit = re.sub(r"([np]fet)$", rf"sky130_fd_pr__\1_01v8 w={WIDTH} l={LENGTH}", circuit, flags=re.M)
    credit = "* The models are from the SkyWater PDK Authors, under the Apache License 2.0."
    return "\n".join([credit, ".option scale=1e-6", *models(pdk), circuit, ""])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    output = Path(sys.argv[2])
    write_files(output.parent, {output.name: netlist(Path(sys.argv[1]))})
