"""A sweep's grid, the measurement of one point, and the journal that lets a sweep resume."""

import hashlib
import itertools
import json
import math
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stochadc import __version__
from stochadc.hdl.synthesis import synthesize
from stochadc.hdl.synthesis.cells import CellSynthesis
from stochadc.model.errors import InputError
from stochadc.model.evaluation import evaluate
from stochadc.model.spec import Spec
from stochadc.model.statistics.offsets import offset_law

from .costs import Prices

# Each dotted key, or tuple of keys that change together, and its values.
Grid = Mapping[Any, Sequence[Any]]
MAX_POINTS = 100_000


def parse_axes(texts: Iterable[str]) -> Grid:
    """From `KEY=A,B,C`, or `KEY1,KEY2=[A1,A2],[B1,B2]` for keys that change together."""
    grid: dict[Any, Sequence[Any]] = {}
    for text in texts:
        names, _, values = text.partition("=")
        keys = tuple(name.strip().lower() for name in names.split(","))
        if not values.strip() or keys in grid:
            raise InputError(f"--vary {text!r}: give each key once, with its values, as in array.redundancy=8,16,32")
        grid[keys] = _toml(f"[{values}]", None) or [_toml(word, word.strip()) for word in values.split(",")]
    return grid


def _toml(text: str, otherwise: Any) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return otherwise


def grid_changes(grid: Grid) -> list[dict[str, Any]]:
    """Every combination, the last axis changing fastest. The value "default" restores a key's default."""
    axes = []
    for names, values in grid.items():
        keys = (names,) if isinstance(names, str) else tuple(names)
        rows = [[value] for value in values] if len(keys) == 1 else list(values)
        if not rows or not all(isinstance(row, list | tuple) and len(row) == len(keys) for row in rows):
            raise InputError(
                f"{','.join(keys)}: needs at least one value, and a list of {len(keys)} if keys are joined"
            )
        axes.append([dict(zip(keys, row, strict=True)) for row in rows])
    every_key = [key for axis in axes for key in axis[0]]
    if not axes or len(set(every_key)) < len(every_key):
        raise InputError("give at least one key to vary, and each key once")
    if (size := math.prod(map(len, axes))) > MAX_POINTS:
        raise InputError(f"the grid has {size} points, and the limit is {MAX_POINTS}")
    return [{key: value for part in parts for key, value in part.items()} for parts in itertools.product(*axes)]


@dataclass(frozen=True)
class Point:
    """One spec of a sweep, and how to measure it."""

    spec: Spec
    samples: int | None
    chips: int | None
    seed: int
    target_enob: float | None
    target_sndr: float | None
    prices: Prices
    synth: bool

    def key(self) -> str:
        """Equal for two points only if they must give the same figures."""
        files = [value for _, section in self.spec for _, value in section or () if isinstance(value, Path)]
        contents = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()]
        if hasattr(self.spec.offsets.distribution, "logpdf"):
            # A SciPy object prints as its address, which another may take over.
            contents.append(offset_law(self.spec.offsets, self.spec.array.unit).quantile_grid(9).tobytes().hex())
        return hashlib.sha256(repr([__version__, self, self.spec.model_dump(), contents]).encode()).hexdigest()

    def pinned(self) -> "Point":
        """With absolute file names, which mean the same in any process."""
        moved = {
            name: section.model_copy(update={key: value.resolve() for key, value in section if isinstance(value, Path)})
            for name, section in self.spec
            if section
        }
        return replace(self, spec=self.spec.model_copy(update=moved))


def measure(point: Point) -> dict[str, Any]:
    result = evaluate(
        point.spec,
        samples=point.samples,
        chips=point.chips,
        seed=point.seed,
        target_enob=point.target_enob,
        target_sndr=point.target_sndr,
    )
    plan, prices = result.plan, point.prices
    figures = {name: value for name, value in result.figures().items() if not isinstance(value, list | dict)}
    figures |= {f"{effect}_cost_bits": bits.value for effect, bits in result.error_budget.items()}
    figures |= {"comparators": plan.comparators, "family": plan.spec.backend.family}
    figures |= {f"estimated_{name}": value for name, value in prices.estimates(plan).items()}
    if point.synth:
        synthesis = synthesize(plan)
        figures |= {name: getattr(synthesis, name) for name in ("cells", "flip_flops", "mhz")}
        if isinstance(synthesis, CellSynthesis):
            figures |= prices.figures(plan, synthesis.area_um2, synthesis.pj_per_sample)
        else:
            figures |= {"luts": synthesis.luts, "block_rams": synthesis.block_rams}
    figures |= {"note": "; ".join(plan.ladder.notes)} if plan.ladder.notes else {}
    return figures


class Journal:
    """Finished points, a line of JSON each, written as they come."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.figures: dict[str, dict[str, Any]] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as stream:
            stream.seek(0)
            for line in stream:
                try:
                    entry = json.loads(line)
                    self.figures[entry["key"]] = dict(entry["figures"])
                except (ValueError, TypeError, KeyError):
                    continue  # cut off when a run was killed; that point is measured again

    def add(self, key: str, figures: dict[str, Any]) -> None:
        self.figures[key] = figures
        with self._path.open("a", encoding="utf-8") as stream:
            # Starting a line, not ending one, keeps this entry clear of one that was cut off.
            stream.write("\n" + json.dumps({"key": key, "figures": figures}))
