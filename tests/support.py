"""Helpers that the tests share."""

import subprocess
import sys

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator
from hypothesis import strategies as st

from stochadc.model.compiler import compile_plan
from stochadc.model.spec.file import load_spec

OSU_CELLS = "/usr/share/qflow/tech/osu018/osu018_stdcells.lib"
_FPGAS = {
    "family": st.sampled_from(["generic", "ice40", "ecp5", "xc7"]),
    "logic_depth": st.sampled_from([1, 2, 2, 3, 8]),
}
_CELLS = {"liberty": st.just(OSU_CELLS), "mhz": st.sampled_from([50, 200, 400, 700])}
_TARGETS = st.fixed_dictionaries(_FPGAS) | st.fixed_dictionaries(_CELLS)


def make_spec(levels, redundancy, sigma=1.0, *, array=None, offsets=None, sections=None, **backend):
    """A spec with levels at 0, 1, 2 … volts, or at the volts listed."""
    spacing = {"spacing": 1.0} if isinstance(levels, int) else {}
    return load_spec(
        {
            "array": {"levels": levels, "redundancy": redundancy, **spacing, **(array or {})},
            "offsets": {"sigma": sigma, **(offsets or {})},
            "backend": backend,
            **(sections or {}),
        }
    )


def make_plan(*args, **kwargs):
    return compile_plan(make_spec(*args, **kwargs))


@st.composite
def specs(draw, max_levels=24, max_redundancy=20):
    """Random valid specs that between them reach every uncalibrated datapath."""
    count = draw(st.integers(1, max_levels))
    uneven = draw(st.booleans()) and count > 2
    estimator = draw(st.sampled_from(["ml", "ml", "linear"]))
    weights = draw(st.sampled_from([None, "unit"] if uneven and estimator == "ml" else [None, "unit", "likelihood"]))
    redundancy, select = draw(st.integers(1, max_redundancy)), draw(st.sampled_from(["exact", "fold", "vote", "vote"]))
    voters = st.sampled_from([None, *range(1, min(redundancy, 7) + 1, 2)])
    window, voting = draw(st.none() | st.integers(1, count)), {"voters": draw(voters)} if select == "vote" else {}
    if (voting.get("voters") or 1) > 1 and estimator == "ml" and weights != "likelihood":
        voting["stride"] = draw(st.none() | st.integers(1, max(1, (window or 9) - 1)))
    return make_spec(
        [level + 0.3 * (level % 3) for level in range(count)] if uneven else count,
        redundancy,
        draw(st.sampled_from([0.05, 0.3, 1.0, 2.5])),
        array={
            "inverted": draw(st.booleans()),
            "reversed": draw(st.booleans()),
            "range": draw(st.sampled_from([None, None, (-9.0, count + 9.0), (0.0, count / 2)])),
        },
        offsets={"distribution": draw(st.sampled_from(["normal", "logistic", "laplace", "uniform"]))},
        window=window,
        select=select,
        **voting,
        estimator=estimator,
        weights=weights,
        weight_bits=draw(st.none() | st.integers(2, 5)) if weights == "likelihood" else None,
        code_bits=draw(st.none() | st.integers(1, 14)),
        lanes=draw(st.sampled_from([1, 1, 2, 3])),
        input_stages=draw(st.integers(0, 2)),
        **draw(_TARGETS),
        tables=draw(st.sampled_from([None, "logic", "ram"])),
    )


def run_cli(*arguments, cwd=None):
    """Run the command line as a user does."""
    command = [sys.executable, "-m", "stochadc", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def stream_through(stage, port_in, port_out, words):
    """What a pipelined stage answers to these words, given one a clock."""
    top, seen = Module(), []
    top.domains.sync, top.submodules.stage = ClockDomain("sync"), stage

    async def bench(ctx):
        for word in [*words, *[0] * stage.latency]:
            ctx.set(port_in, word)
            seen.append(ctx.get(port_out))
            await ctx.tick()

    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return seen[stage.latency :]
