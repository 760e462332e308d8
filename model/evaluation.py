"""How accurate a core's integer output is: its error beside the bound, and its ENOB over many chips."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .arrays import Floats
from .chip import Chip
from .compiler import PlanLike, compile_plan
from .ensemble import draw_codes
from .errors import InputError
from .information import crlb
from .staircase import ramp_enob, ramp_error


@dataclass(frozen=True, eq=False)
class Evaluation:
    samples: int
    mse: float
    mse_error: float
    crlb: float
    enobs: Floats

    def figures(self) -> dict[str, Any]:
        figures = asdict(self)
        enobs = figures.pop("enobs")
        return figures | {
            "mse_over_crlb": self.mse / self.crlb,
            "mse_over_crlb_error": self.mse_error / self.crlb,
            "chips": len(enobs),
            "ramp_enob": float(np.median(enobs)),
        }

    def summary(self) -> str:
        return (
            f"Error / CRLB  {self.mse / self.crlb:.3f} ± {self.mse_error / self.crlb:.3f}\n"
            f"Ramp ENOB     {np.median(self.enobs):.2f} (median of {len(self.enobs)} simulated chips)"
        )


def evaluate(source: PlanLike, *, samples: int | None = None, chips: int | None = None, seed: int = 0) -> Evaluation:
    """Simulate `samples` inputs, each on a fresh chip, and a ramp on each of `chips` chips."""
    plan, rng = compile_plan(source), np.random.default_rng(seed)
    ladder = plan.ladder
    samples = min(200_000, 30_000_000 // ladder.band_size) if samples is None else samples
    chips = int(np.clip(1_000_000 // plan.comparators, 16, 200)) if chips is None else chips
    if samples < 2 or chips < 1:
        raise InputError("give at least 2 samples and 1 chip")
    volts = rng.uniform(ladder.low, ladder.high, samples)
    squares = (plan.volts(draw_codes(plan, volts, rng)) - volts) ** 2
    errors = np.array([ramp_error(Chip.draw(plan, rng)) for _ in range(chips)])
    bound = float(crlb(ladder, ladder.spread_inputs(1024)).mean())
    return Evaluation(
        samples, float(squares.mean()), float(squares.std() / samples**0.5), bound, ramp_enob(ladder.span, errors)
    )
