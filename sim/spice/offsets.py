"""`spice offsets`: a comparator's mismatch Monte Carlo over references and temperatures."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from stochadc.model.arrays import Floats, chunks
from stochadc.model.errors import CheckError, InputError
from stochadc.model.output_files import PathName, replacing

from .comparator import Comparator, unresolved
from .ngspice import seeds, simulate

MAX_OFFSETS = 1_000_000
# The two ends of the search, then bisections: the result is good to 1/8192 of the reach.
_TRIALS = 2 + 13
_RUNS_A_DECK = 10
# Any latch hangs for an input near enough to its threshold. Beyond this share of the reach, it is too slow.
_DEAD_ZONE = 1 / 256
_BACKWARDS = "the output fell as the input rose"
_NO_SOLUTION = "ngspice found no solution"
_CURES = {
    _BACKWARDS: "swap outp and outn in `pins`",
    "the output did not settle": "lower `mhz`, or check `vdd` and whether the clock is clk or clkb",
    "the output never changed": "raise `reach`, or check `pins` and the references",
}


@dataclass(frozen=True, repr=False)
class MonteCarlo:
    """Simulated offsets. A run is one comparator, at one reference and at every temperature."""

    comparator: Comparator
    references: Floats
    temperatures: Floats
    offsets: Floats  # volts, [references, runs, temperatures]; NaN throughout a run that failed
    failures: Counter[str]  # how many runs failed, by cause

    def __repr__(self) -> str:
        return (
            f"<MonteCarlo of {self.comparator.name}: {self.offsets[..., 0].size} runs, {self.failures.total()} failed>"
        )

    def figures(self) -> dict[str, Any]:
        """Each reference's figures, at the first temperature. Drift is the rms change to the furthest-moved one."""
        rows = []
        for reference, runs in zip(self.references.tolist(), self.offsets, strict=True):
            good = runs[np.isfinite(runs[:, 0])]
            drift = np.sqrt(np.mean((good - good[:, :1]) ** 2, axis=0)).max() if good.shape[1] > 1 else None
            statistics = {"mean": good[:, 0].mean(), "sigma": good[:, 0].std(ddof=1), "drift": drift}
            rows.append({"reference": reference, "runs": len(good), **statistics})
        return {"temperatures": self.temperatures.tolist(), "references": rows, "failures": dict(self.failures)}

    def summary(self) -> str:
        lines = ["reference V   runs   mean mV  sigma mV  drift mV"]
        for row in self.figures()["references"]:
            drift = "-" if row["drift"] is None else f"{1e3 * row['drift']:.2f}"
            lines.append(
                f"{row['reference']:11g} {row['runs']:6} {1e3 * row['mean']:9.2f} {1e3 * row['sigma']:9.2f} {drift:>9}"
            )
        return "\n".join([*lines, *(f"{count} of the runs left out: {why}" for why, count in self.failures.items())])

    def save(self, path: PathName) -> None:
        """Write the file that a spec's `[offsets]` reads."""
        with replacing(path, self.comparator.netlist) as scratch, scratch.open("w", newline="\n") as file:
            file.write("reference_V,temperature_C,run,offset_V\n")
            for place, run, turn in np.argwhere(np.isfinite(self.offsets)).tolist():
                number, offset = place * self.offsets.shape[1] + run + 1, self.offsets[place, run, turn]
                file.write(f"{self.references[place]:.9g},{self.temperatures[turn]:g},{number},{offset:.7f}\n")


def spice_offsets(
    comparator: Comparator | PathName,
    *,
    references: Sequence[float] | None = None,
    temperatures: Sequence[float] = (27.0,),
    runs: int = 200,
    reach: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> MonteCarlo:
    """Find the offset of `runs` mismatched comparators at each reference, by default at half the supply.

    Offsets are sought within `reach` volts of the reference, by default a sixth of the supply. The result depends on
    `seed`, and not on the number of `workers`.
    """
    if not isinstance(comparator, Comparator):
        comparator = Comparator.read(comparator)
    levels = _distinct("references", [comparator.vdd / 2] if references is None else references, -1000, 1000)
    celsius = _distinct("temperatures", temperatures, -273, 1000)
    reach = comparator.vdd / 6 if reach is None else reach
    if not 1e-6 <= reach <= 1000:
        raise InputError(f"`reach` = {reach:g}: must be from 1e-06 to 1000 volts")
    if not 2 <= runs <= (most := MAX_OFFSETS // len(levels) // len(celsius)):
        raise InputError(f"`runs` = {runs}: must be from 2 to {most}")
    settings = {"temperatures": celsius.tolist(), "reach": reach, "trials": _TRIALS}
    decks: list[dict[str, Any]] = [
        settings | {"reference": reference, "seeds": own[rows]}
        for reference, own in zip(
            levels.tolist(), np.reshape(seeds(seed, len(levels) * runs), (-1, runs)).tolist(), strict=True
        )
        for rows in chunks(runs, 1, _RUNS_A_DECK)
    ]
    found: list[list[float]] = []
    failures = {reference: Counter[str]() for reference in levels.tolist()}
    with closing(simulate(comparator, "offsets.cir", decks, workers=workers, progress=progress)) as outcomes:
        for (text, complaint), deck in zip(outcomes, decks, strict=True):
            values, failed = np.array(text.split(), float), failures[deck["reference"]]
            if len(values) != len(deck["seeds"]) * len(celsius) * _TRIALS * 3 or not (found or values[2::3].any()):
                raise InputError(f"{comparator.netlist}: ngspice cannot simulate it: {complaint}")
            for run in values.reshape(-1, len(celsius), _TRIALS, 3):
                cause = next(filter(None, (_failure(*search.T, reach=reach) for search in run)), None)
                found.append([np.nan if cause else _threshold(*search.T[:2]) for search in run])
                failed.update(filter(None, [cause]))
            _check_failures(deck["reference"], failed, runs)
    offsets = np.reshape(found, (len(levels), runs, len(celsius)))
    if np.nanmax(np.nanstd(offsets, axis=1)) < reach / 4000:
        raise CheckError(
            "every run gave the same offset: the netlist draws no mismatch (use agauss in each device, or the PDK's "
            "mismatch section), or `reach` is far too wide"
        )
    return MonteCarlo(comparator, levels, celsius, offsets, sum(failures.values(), Counter()))


def _distinct(name: str, values: Sequence[float], lowest: float, highest: float) -> Floats:
    numbers = np.array(list(dict.fromkeys(values)), float)
    if not len(numbers) or not ((numbers >= lowest) & (numbers <= highest)).all():
        raise InputError(f"`{name}` = {list(values)}: must be one or more numbers from {lowest} to {highest}")
    return numbers


def _failure(inputs: Floats, swings: Floats, reached: Floats, *, reach: float) -> str | None:
    """Why one search gives no offset. Its first two trials are at the two ends."""
    if (reached < 0.999).any():
        return _NO_SOLUTION
    if unresolved(swings[:2]).any():
        return "the output did not settle"
    if not swings[0] < 0 < swings[1]:
        return _BACKWARDS if swings[0] > 0 > swings[1] else "the output never changed"
    far = np.abs(inputs - _threshold(inputs, swings)) > _DEAD_ZONE * reach
    return "the output did not settle" if (unresolved(swings) & far).any() else None


def _threshold(inputs: Floats, swings: Floats) -> float:
    return float(inputs[swings <= 0].max() + inputs[swings > 0].min()) / 2


def _check_failures(reference: float, failed: Counter[str], runs: int) -> None:
    """The runs that fail are often the extreme ones, so what is left of many failures would flatter the comparator."""
    if failed.total() > runs // 20:
        cause = failed.most_common(1)[0][0]
        cure = _CURES.get(cause, "check the netlist's models and options")
        raise CheckError(f"at {reference:g} V, over 5% of the runs failed: {cause}; {cure}")
