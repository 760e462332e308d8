"""The bit-true model of a pruned core's mask port."""

import numpy as np

from .arrays import Bools, Ints
from .errors import InputError
from .plan import Plan, PrunedCount

MASK_WORD_BITS = 32


def enable_bits(plan: Plan) -> Bools:
    """`o_enable` under this plan's mask: one bit for each comparator, in the order of `i_bits`."""
    if not isinstance(plan.output, PrunedCount):
        raise InputError('this plan has no mask: set backend.calibration = "prune"')
    return plan.output.mask.ravel()[:: -1 if plan.spec.array.reversed else 1].astype(bool)


def mask_words(plan: Plan) -> Ints:
    """The words to load so that a core gives this plan's codes. Bit 0 of word 0 is bit 0 of `o_enable`."""
    bits = enable_bits(plan)
    padded = np.pad(bits, (0, -len(bits) % MASK_WORD_BITS))
    return padded.reshape(-1, MASK_WORD_BITS) @ (1 << np.arange(MASK_WORD_BITS))


class MaskPort:
    """Follows the port clock by clock. `enable` is what `o_enable` shows `mask_latency` clocks later."""

    def __init__(self, plan: Plan) -> None:
        self._built_in, self._reversed = enable_bits(plan), plan.spec.array.reversed
        self._shape = plan.levels, plan.redundancy
        self.enable, self.loaded = self._built_in, False

    @property
    def mask(self) -> Bools:
        """`enable` as a plan holds it: [levels, redundancy], in plain order."""
        return self.enable[:: -1 if self._reversed else 1].reshape(self._shape)

    def clock(self, *, index: int = 0, word: int | None = None, revert: bool = False) -> None:
        """Take one clock's inputs, `word` being None when nothing is written."""
        if revert:
            self.enable, self.loaded = self._built_in, False
        elif word is not None and index * MASK_WORD_BITS < len(self.enable):
            self.enable, self.loaded = self.enable.copy(), True
            part = self.enable[index * MASK_WORD_BITS : (index + 1) * MASK_WORD_BITS]
            part[:] = word >> np.arange(len(part)) & 1
