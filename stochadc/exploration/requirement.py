"""What a designer asks of an array, and what is known of it before the search."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stochadc.model.arrays import Floats
from stochadc.model.enob import sine_enob
from stochadc.model.errors import InputError
from stochadc.model.evaluation.fit_limits import sigma_limits
from stochadc.model.output_files import PathName
from stochadc.model.spec import Spec
from stochadc.model.spec.fields import MAX_COMPARATORS
from stochadc.model.spec.file import load_spec, read_sections
from stochadc.model.statistics.ladder import Ladder

from .costs import Prices

MAX_SHARE = 0.999
MAX_SIZE = 1 << 14
# What a calibrated design allows for, in σ, if it is not told. A minimum-size latch drifts about this much over 60 °C.
ASSUMED = {"offsets.noise": 0.03, "offsets.drift": 0.1}
_PROBE_LEVELS = 17
# The keys that depend on the array's size, or that set it.
_SIZED = (
    "array.first",
    "array.spacing",
    "backend.window",
    "backend.voters",
    "backend.stride",
    "backend.keep",
    "board.pins",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Requirement:
    """At least `share` of chips must reach a ramp ENOB of `enob`, or a sine SNDR of `sndr` dB, over `range`.

    `part` is a partial spec, as a file or as sections. The search keeps its keys; the other keywords replace them.
    """

    enob: float | None = None
    sndr: float | None = None
    range: tuple[float, float] | None = None
    offsets: Mapping[str, Any] = field(default_factory=dict)  # a spec's [offsets] section
    part: Mapping[str, Any] | PathName | None = None
    share: float = 0.9
    calibrated: bool = False
    stuck: float | None = None  # each comparator's chance of being dead; 0 is a promise that none is
    family: str | None = None  # "ice40" unless there is a cell library
    liberty: PathName | None = None
    mhz: float | None = None
    max_comparators: int = MAX_COMPARATORS
    comparator_cost: float = 10.0  # in logic cells
    comparator_area: float | None = None  # in µm², with a cell library
    comparator_energy: float | None = None  # in pJ a decision
    pelgrom: bool = False  # whether to search `size`
    size: float = 1.0  # a comparator's area over that of the one that the offsets and the costs describe

    def __post_init__(self) -> None:
        if (self.enob is None) == (self.sndr is None):
            raise InputError("give either `enob` or `sndr`")
        limits = {"enob": (0.5, 32), "sndr": (5, 190), "share": (0.5, MAX_SHARE), "stuck": (0, 0.2)}
        limits |= {"max_comparators": (1, MAX_COMPARATORS), "size": (1, MAX_SIZE)}
        for name, (lowest, highest) in limits.items():
            if (value := getattr(self, name)) is not None and not lowest <= value <= highest:
                label = "yield" if name == "share" else name.replace("_", " ")
                raise InputError(f"{label} = {value}: must be from {lowest:g} to {highest:g}")
        if self.base.backend.estimator == "detect":
            raise InputError('an ENOB or an SNDR does not apply to estimator = "detect", which gives symbols')
        self.prices.check(self.base)
        if self.pelgrom:
            if self.base.backend.liberty and not self.comparator_area:
                raise InputError("to search the comparators' size in µm², give `comparator_area`")
            _resized(self.given, self._as_given, 2)

    def __repr__(self) -> str:
        return f"<Requirement: {self.goal} on {self.share:.1%} of chips>"

    @property
    def goal(self) -> str:
        return f"an SNDR of {self.sndr:g} dB" if self.sine else f"a ramp ENOB of {self.enob:g}"

    @property
    def sine(self) -> bool:
        return self.sndr is not None

    @property
    def bits(self) -> float:
        """The ENOB to reach, on a ramp or on a sine."""
        return self.enob or sine_enob(self.sndr or 0.0)

    @property
    def error(self) -> float:
        """The mean square error, in V², that the goal stands for."""
        return self.ladder.span**2 / 12 / 4**self.bits

    @property
    def calibrates(self) -> bool:
        return self.given.get("backend.calibration", "table" if self.calibrated else "none") != "none"

    @property
    def none_stuck(self) -> bool:
        """Whether the user has said that no comparator fails."""
        return "offsets.stuck" in self.given and not self.ladder.stuck

    @property
    def prices(self) -> Prices:
        return Prices(self.comparator_cost, self.comparator_area, self.comparator_energy, self.size)

    @cached_property
    def given(self) -> dict[str, Any]:
        """The spec's keys that the user has set, by dotted name."""
        sections = self.part or {}
        keys: dict[str, Any] = {}
        for name, section in (sections if isinstance(sections, Mapping) else read_sections(sections)).items():
            if not isinstance(section, Mapping):
                raise InputError(f"{name}: must be in a section, such as [array]")
            keys |= {f"{name}.{key}".lower(): value for key, value in section.items()}
        own = {f"offsets.{key}".lower(): value for key, value in self.offsets.items()}
        own |= {"array.range": self.range, "offsets.stuck": self.stuck}
        own |= {"backend.family": self.family, "backend.liberty": self.liberty, "backend.mhz": self.mhz}
        if self.calibrated and keys.get("backend.calibration") == "none":
            del keys["backend.calibration"]
        return {key: value for layer in (keys, own) for key, value in layer.items() if value is not None}

    @cached_property
    def assumed(self) -> dict[str, float]:
        """The noise and the drift that a calibrated design takes for granted, where they are not given."""
        known = {*self.given, *["offsets.drift"] * bool(self._as_given.drift)}
        sigma = self._as_given.thresholds.sigma / np.sqrt(self.size)
        shares = {key: share for key, share in ASSUMED.items() if self.calibrates and key not in known}
        return {key: float(f"{share * sigma:.3g}") for key, share in shares.items()}

    @cached_property
    def keys(self) -> dict[str, Any]:
        """What every candidate's spec holds."""
        keys = {"array.range": (self._as_given.low, self._as_given.high)} | self.given | self.assumed
        keys |= {} if "backend.liberty" in keys or "backend.family" in keys else {"backend.family": "ice40"}
        keys |= {"backend.calibration": keys.get("backend.calibration", "table")} if self.calibrates else {}
        return keys | (_resized(self.given, self._as_given, self.size) if self.size != 1 else {})

    @cached_property
    def base(self) -> Spec:
        """The spec of a stand-in ladder across the range, which has every key but those of the array's size."""
        return _probe(self.keys)[0]

    @cached_property
    def ladder(self) -> Ladder:
        """That ladder: the range, the offsets and the flaws."""
        return _probe(self.keys)[1]

    @property
    def files(self) -> list[Path]:
        """The files that it was read from, which no output may replace."""
        return _probe(self.given)[0].files + ([] if isinstance(self.part, Mapping | None) else [Path(self.part)])

    def spec(self, changes: Mapping[str, Any]) -> Spec:
        """The spec that these dotted keys complete. They do not replace any that the user gave."""
        return load_spec({}, {**self.keys, **changes, **{key: self.keys[key] for key in self.given}})

    @cached_property
    def _as_given(self) -> Ladder:
        return _probe(self.given)[1]


def _probe(keys: Mapping[str, Any]) -> tuple[Spec, Ladder]:
    if "array.range" in keys:
        array = {"levels": 1, "redundancy": 1, "range": keys["array.range"]}
        ends = load_spec({"array": array, "offsets": {"sigma": 1}}).array.range
    elif "array.levels" in keys and ("array.spacing" in keys or np.ndim(keys["array.levels"])):
        whole = Ladder.from_spec(load_spec({}, {"array.redundancy": 1} | analog_keys(keys)))
        ends = whole.low, whole.high
    else:
        raise InputError("give the input's `range`, here or as array.range in the partial spec")
    assert ends
    levels = {"array.levels": tuple(np.linspace(*ends, _PROBE_LEVELS)), "array.redundancy": 1, "array.range": None}
    spec = load_spec({}, {key: value for key, value in keys.items() if key not in _SIZED} | levels)
    # The range is left out above since offsets with a large mean may move every threshold out of it.
    return spec, replace(Ladder.from_spec(spec), low=ends[0], high=ends[1])


def sndr_of(enob: ArrayLike) -> Floats:
    """In dB, for a sine that fills the range."""
    return (np.asarray(enob) - sine_enob(0)) * 20 * np.log10(2)


def analog_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if key.partition(".")[0] in ("array", "offsets", "timing")}


def _resized(given: Mapping[str, Any], ladder: Ladder, size: float) -> dict[str, Any]:
    """Pelgrom's law: mismatch falls as the root of the area. So does drift, which is a change in the mismatch."""
    law, sigmas, keys = ladder.thresholds.typical, ladder.thresholds.sigmas, dict[str, Any]()
    if not isinstance(given.get("offsets.distribution", ""), str):
        raise InputError("a SciPy distribution cannot be resized; give `sigma` and the distribution's name")
    if fit := ladder.fit_error:
        if "offsets.mean" not in given:
            raise InputError("a file does not tell the mean offset of a larger comparator; state it with `mean`")
        tails = (law.ppf(special.ndtr([-2, 2])) - law.mean) / law.sigma
        if "offsets.distribution" not in given and not np.allclose(tails, [-2, 2]):
            raise InputError("these offsets are not normal; to resize them, name their `distribution`")
        sigmas = sigmas * sigma_limits(fit)
        keys = dict.fromkeys(("offsets.file", "offsets.column", "offsets.file_unit"))
    sigma = given.get("offsets.sigma", np.stack([ladder.levels, sigmas], axis=1) if np.ptp(sigmas) else sigmas[0])

    def shrunk(value: float) -> float:
        return float(f"{float(value) / np.sqrt(size):.5g}")

    keys["offsets.sigma"] = (
        [[float(f"{at:.6g}"), shrunk(value)] for at, value in sigma] if np.ndim(sigma) else shrunk(sigma)
    )
    return keys | ({"offsets.drift": shrunk(ladder.drift)} if ladder.drift else {})
