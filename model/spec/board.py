"""The `[board]` section: what is wired to an FPGA board's pins."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from .fields import Number, Section, require

Positive = Annotated[Number, Field(gt=0, le=1e9)]

PIN_VOLTS = 3.3
# Shorter, and a record holds too few clocks; longer, and the capacitor's leakage and the wait both grow.
_RC_SECONDS = (1e-6, 0.1)


class BoardSpec(Section):
    """The RC source is a capacitor from the input to ground, with one resistor to each of two spare pins.

    The first pin charges it. The second, through a much larger resistor, shifts the whole curve by a constant.
    """

    pins: tuple[str, ...]
    differential: bool = False
    rc_pins: tuple[str, str] | None = None
    rc_ohms: tuple[Positive, Positive] | None = None
    rc_farads: Positive | None = None

    @property
    def rc_volts(self) -> tuple[float, float]:
        """How far each of the two pins moves the input, once it has settled."""
        charging, shifting = self.rc_ohms or (1.0, 1.0)
        return PIN_VOLTS * shifting / (charging + shifting), PIN_VOLTS * charging / (charging + shifting)

    @property
    def rc_seconds(self) -> float:
        """The time constant, or 0 without an RC source."""
        return self.rc_farads / sum(1 / ohms for ohms in self.rc_ohms) if self.rc_ohms and self.rc_farads else 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.rc_pins:
            self._refuse(("rc_ohms", "rc_farads"), "there are no rc_pins")
            return self
        require(self.rc_ohms, "rc_ohms", None, "give the charging and the shifting resistor, as in [10e3, 220e3]")
        require(self.rc_farads, "rc_farads", None, "give the capacitor, as in 10e-9")
        swing, shift = self.rc_volts
        require(swing > shift, "rc_ohms", self.rc_ohms, "the second, which shifts the curve, must be the larger")
        allowed = (
            f"the time constant is {self.rc_seconds:.3g} s, and must be from {_RC_SECONDS[0]} to {_RC_SECONDS[1]} s"
        )
        require(_RC_SECONDS[0] <= self.rc_seconds <= _RC_SECONDS[1], "rc_farads", self.rc_farads, allowed)
        return self
