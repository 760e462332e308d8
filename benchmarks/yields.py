"""The figures of docs/real-arrays.md and docs/design.md: whether designs keep their promise, and how long they take.

Each design is scored on chips from tests/independent_chip.py. Arguments pick tables by name.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pages import ROOT, markdown_table, write_sections

from stochadc import CheckError, Requirement, design, evaluate, sweep
from stochadc.exploration.design import Candidate
from stochadc.model.figures import save_figure

sys.path.append(str(ROOT / "tests"))
from independent_chip import plain_scores

Sections = dict[str, dict[str, Any]]
CHIPS, FEW_CHIPS, SAMPLES = 300, 60, 1000
SIGMA, RANGE, FREQUENCY = 0.027, (0.7, 1.5), 250e6
BY_REFERENCE = {
    "sigma": [[0.7, 0.034], [0.9, 0.025], [1.1, 0.027], [1.3, 0.028], [1.5, 0.032]],
    "mean": [[0.7, -0.001], [1.5, -0.007]],
}
EVERYTHING: Sections = {
    "array": {"bow": 0.002},
    "offsets": BY_REFERENCE | {"noise": 0.001, "shared": 0.005, "stuck": 0.002, "drift": 0.0027},
    "timing": {"frequency": FREQUENCY, "jitter": 1e-12, "skew": 5e-12, "level_skew": 2e-12},
}
# A name, the goal, and the partial spec's keys beyond an ideal array's.
CASES: list[tuple[str, dict[str, Any], Sections]] = [
    ("None", {"enob": 5.5}, {}),
    ("σ and mean by reference", {"enob": 5.5}, {"offsets": BY_REFERENCE}),
    ("`noise`, 15 mV", {"enob": 5.5}, {"offsets": {"noise": 0.015}}),
    ("`shared`, 8.5 mV", {"enob": 5.5}, {"offsets": {"shared": 0.0085}}),
    ("`bow`, 4 mV", {"enob": 5}, {"array": {"bow": 0.004}}),
    ("`stuck`, 0.09%", {"enob": 5.5}, {"offsets": {"stuck": 0.0009}}),
    ("`stuck`, 3%", {"enob": 5.5}, {"offsets": {"stuck": 0.03}}),
    ("`jitter`, 5 ps", {"enob": 5.5}, {"timing": {"frequency": FREQUENCY, "jitter": 5e-12}}),
    ("`skew`, 40 ps", {"enob": 5.5}, {"timing": {"frequency": FREQUENCY, "skew": 40e-12}}),
    ("`level_skew`, 10 ps", {"enob": 5.5}, {"timing": {"frequency": FREQUENCY, "level_skew": 10e-12}}),
    ("`drift`, 2.7 mV, table", {"enob": 6.5}, {"offsets": {"drift": 0.0027}, "backend": {"calibration": "table"}}),
    ("`drift`, 2.7 mV, pruned", {"enob": 6.5}, {"offsets": {"drift": 0.0027}, "backend": {"calibration": "prune"}}),
    ("All", {"enob": 5.5}, EVERYTHING),
    ("All", {"sndr": 36}, EVERYTHING),
    ("All, table", {"enob": 6.5}, EVERYTHING | {"backend": {"calibration": "table"}}),
]
# Each comes to a few thousand comparators.
LARGE: list[tuple[str, dict[str, Any], Sections]] = [
    ("Offsets alone", {"enob": 6.7}, {}),
    ("The same, at a yield of 99.9%", {"enob": 6.4, "share": 0.999}, {}),
    ("Noise of half a σ", {"enob": 6.6}, {"offsets": {"noise": SIGMA / 2}}),
    ("Every effect", {"enob": 5.9}, EVERYTHING),
    ("Every effect, calibrated", {"enob": 7.75, "calibrated": True}, EVERYTHING),
    ("Offsets alone, `--pelgrom`", {"enob": 6.7, "pelgrom": True, "comparator_cost": 100}, {}),
]


def part_of(keys: Sections) -> Sections:
    ideal = {"array": {"range": RANGE}, "offsets": {"sigma": SIGMA, "noise": 0, "drift": 0}}
    return {name: ideal.get(name, {}) | keys.get(name, {}) for name in ideal | keys}


def true_yield(one: Candidate, truth: Sections, chips: int) -> float:
    """Of this core and these references, when the silicon is as `truth` says."""
    need, array = one.requirement, one.plan.spec.array.model_dump(include={"levels", "first", "spacing", "redundancy"})
    scores = plain_scores(truth | {"array": truth["array"] | array}, one.plan, chips, sine=need.sine, samples=SAMPLES)
    return float(np.mean(scores >= (need.sndr or need.enob)))


def goal_of(goal: dict[str, Any]) -> str:
    return f"{goal['enob']:g} bits" if "enob" in goal else f"{goal['sndr']:g} dB"


def effects() -> Iterator[list[str]]:
    yield ["Effect", "Goal", "Array", "Rated", "Independent chips", "If designed without the effect"]
    blind: dict[str, Candidate] = {}
    for name, goal, keys in CASES:
        part, ideal = part_of(keys), part_of({"backend": keys.get("backend", {})})
        chosen = design(Requirement(part=part, **goal)).chosen
        if (key := repr((goal, ideal))) not in blind:
            blind[key] = design(Requirement(part=ideal, **goal)).chosen if keys else chosen
        share, ignored = true_yield(chosen, part, CHIPS), true_yield(blind[key], part, FEW_CHIPS) if keys else None
        held = f"{share:.1%} ± {np.sqrt(share * (1 - share) / CHIPS):.1%}"
        rated = f"{chosen.figures()['yield']:.1%}"
        yield [name, goal_of(goal), chosen.name, rated, held, "" if ignored is None else f"{ignored:.0%}"]


def files() -> Iterator[list[str]]:
    yield ["Runs", "Goal", "Comparators, median", "Yield on independent chips, for each of 6 files"]
    for runs, enob in ((200, 5), (200, 7)):
        shares, sizes = [], []
        for seed in range(6):
            with tempfile.TemporaryDirectory() as folder:
                np.savetxt(file := Path(folder, "runs.txt"), np.random.default_rng(seed).normal(0, SIGMA, runs))
                try:
                    chosen = design(Requirement(enob=enob, range=RANGE, offsets={"file": file})).chosen
                except CheckError:
                    shares.append("refused")
                    continue
                shares.append(f"{true_yield(chosen, part_of({}), 100):.0%}")
                sizes.append(chosen.plan.comparators)
        text = ", ".join(shares) if sizes else "all refused, with the runs that it would take"
        yield [str(runs), f"{enob:g} bits", f"{np.median(sizes):.0f}" if sizes else "", text]


def speed() -> Iterator[list[str]]:
    yield ["Case", "Goal", "Array", "Comparators", "`design`, CPU s", "`evaluate`, CPU s"]
    for name, goal, keys in LARGE:
        start = time.process_time()
        chosen = design(Requirement(part=part_of(keys), **goal)).chosen
        designed = time.process_time()
        evaluate(chosen.plan)
        seconds = (f"{span:.0f}" for span in (designed - start, time.process_time() - designed))
        yield [name, goal_of(goal), chosen.name, str(chosen.plan.comparators), *seconds]


def sizes() -> Iterator[list[str]]:
    yield ["Goal", "Comparator's cost", "Best redundant array", "Size", "Cost", "Flash converter", "Size", "Cost"]
    for enob, cost in ((5.5, 0.03), (5.5, 1), (5.5, 10)):
        result = design(Requirement(enob=enob, part=part_of({}), comparator_cost=cost, pelgrom=True))
        assert result.flash
        pair = next(one for one in result.candidates if one is not result.flash), result.flash
        cells = [(one.name.removesuffix(" exact"), f"{one.requirement.size:g}", f"{one.cost:.0f}") for one in pair]
        yield [f"{enob:g} bits", str(cost), *cells[0], *cells[1]]


def example() -> None:
    result = design(Requirement(enob=6, range=(0.1, 0.9), offsets={"sigma": 0.025}))
    write_sections("docs/design.md", {"example": f"```text\n{result.summary()}\n```"})


def frontier() -> None:
    grid = {
        "array.redundancy": [4, 8, 16, 32],
        "backend.select": ["exact", "vote", "fold"],
        "backend.family": ["ice40"],
    }
    save_figure(sweep("32x32", grid, samples=1000, chips=100, workers=1).plot(), ROOT / "docs" / "img" / "frontier.png")


TABLES = {effects: "real-arrays", files: "real-arrays", speed: "design", sizes: "design"}

if __name__ == "__main__":
    for table, page in TABLES.items():
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            header, *rows = table()
            write_sections(f"docs/{page}.md", {table.__name__: markdown_table(header, rows)})
    for picture in (example, frontier):
        if picture.__name__ in sys.argv[1:] or not sys.argv[1:]:
            picture()
