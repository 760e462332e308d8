"""A bus's samples, block by block, as packed words or as numbers."""

import numpy as np

from stochadc.model.arrays import Bools, Floats
from stochadc.model.formats.names import shown
from stochadc.model.formats.table import Block
from stochadc.model.words import Words, from_integers, pack, unpack, word_bytes

from .buses import Bus
from .digits import DigitColumn
from .radix import code_radix, word_radix
from .source import MAX_CODE_WIDTH, NOT_CODES, Source


class BusReader:
    """Reads words of `width` bits, or without a width codes. The spelling of its `numeric` columns does not matter."""

    def __init__(self, source: Source, bus: Bus, width: int | None = None) -> None:
        table, first = source.table, bus.places[0]
        if not width and ((bus.width or 0) > MAX_CODE_WIDTH or table.columns[first].shape):
            source.refuse(f"{shown(bus.name)} {NOT_CODES}")
        self._single, self._picks = len(bus.parts) == 1 and not bus.picks, bus.picks
        self._widths = {place: size or width or MAX_CODE_WIDTH for place, size in bus.parts}
        self._digits: dict[int, DigitColumn] = {}
        for place, size in self._widths.items() if table.is_text else ():
            if self._single and not width:
                if (radix := code_radix(source, place, bus.width)) != "decimal":
                    self._digits[place] = DigitColumn(place, radix, size, exact=False)
            elif size > 1 or self._single:
                radix = word_radix(source, place, size) if size > 1 else "binary"
                self._digits[place] = DigitColumn(place, radix, size, exact=size > 1)
        self.numeric = [place for place in bus.places if place not in self._digits]

    def codes(self, block: Block) -> Floats:
        if self._single and self.numeric:
            return block.numbers(self.numeric[0])
        words = self.words(block)
        return np.pad(words, ((0, 0), (0, 8 - words.shape[1]))).view("<u8")[:, 0].astype(float)

    def words(self, block: Block) -> Words:
        if self._single:
            return self._column(block, *self._widths)
        parts = [
            [block.levels(place)[1]] if width == 1 else unpack(self._column(block, place), width).T
            for place, width in self._widths.items()
        ]
        bits = np.concatenate(parts).T.copy()
        return pack(bits[:, self._picks] if self._picks else bits)

    def _column(self, block: Block, place: int) -> Words:
        width, size = self._widths[place], word_bytes(self._widths[place])
        words = self._digits[place].words(block) if place in self._digits else _array_words(block, place, width)
        if 8 * words.shape[1] > width:
            excess = words[:, width // 8] >> width % 8 > 0
            block.refuse(excess | words[:, size:].any(axis=1), place, f"needs more than {width} bits")
        return np.ascontiguousarray(words[:, :size])


def _array_words(block: Block, place: int, width: int) -> Words:
    """Integers, rows of bits or rows of bytes, as words of at least this width."""
    cells = block[place]
    if cells.dtype == object:
        return from_integers(cells.tolist(), width)
    if cells.ndim == 1 and cells.dtype.kind == "f":
        inexact = (cells != np.rint(cells)) | (np.abs(cells) > 2 << min(np.finfo(cells.dtype).nmant, 61))
        block.refuse(inexact, place, "is not a whole number that a float holds exactly")
    if cells.ndim == 1:
        signed = cells.dtype.kind == "i" and 8 * cells.itemsize == width
        whole = cells.astype(f"<u{cells.itemsize}") if signed else cells.astype("<i8")
        return np.pad(whole.view(np.uint8).reshape(len(cells), -1), ((0, 0), (0, width // 8)))
    if cells[0].size != width:
        return cells
    if cells.dtype != bool:
        wrong = ((cells != 0) & (cells != 1)).reshape(len(cells), -1).any(axis=1)
        block.refuse(wrong, place, "has a comparator bit that is neither 0 nor 1")
    return pack(cells)


def check_joined_bits(source: Source, bus: Bus, codes: Floats, *, clocked: bool) -> None:
    """Refuse codes that were joined from numbered bits, if one bit acts as a clock or the order seems reversed."""
    names = [source.table.names[place] for place in bus.places]
    bits = codes[:4096].astype(np.int64)[:, None] >> np.arange(len(names)) & 1
    steps = np.diff(codes[:4096])
    steps = steps[steps != 0]
    # A ramp's lowest bit ticks like a clock too, but the codes then move by one step again and again.
    if source.clock is None and not clocked and len(steps) > 1 and np.mean(steps[1:] == steps[:-1]) < 0.75:
        for bit, name in enumerate(names):
            if _is_clock(bits[:, bit] > 0, np.diff(codes[:4096] - (bits[:, bit] << bit)) != 0):
                source.refuse(f"{shown(name)} ticks like a clock; name it with `clock`, or give `clock` none")
    weights = 2.0 ** np.arange(len(names))
    if len(bits) >= 32 and _tonality(bits @ weights[::-1]) > max(0.4, 2 * _tonality(bits @ weights)):
        order = f"{names[0]}:{names[-1]}"
        source.refuse(
            f"the bits make a signal only if {shown(names[0])} is the most significant; "
            f"if it is, give `column` {shown(order)}, and if not, the same range reversed"
        )


def _is_clock(level: Bools, others_change: Bools) -> bool:
    """Whether a bit rises regularly, and the others change only about once a period, give or take their skew."""
    periods = np.diff(np.flatnonzero(level[1:] & ~level[:-1]))
    if len(periods) < 8 or np.ptp(periods) > 1 + periods.mean() / 8:
        return False
    return bool(0 < others_change.mean() * periods.mean() <= np.clip(periods.mean() / 3, 1.25, 3))


def _tonality(values: Floats) -> float:
    """The share of the power that lies around the strongest frequency: over a half for a sine or a ramp."""
    power = np.abs(np.fft.rfft(values - values.mean())) ** 2
    return float(np.convolve(power, np.ones(3)).max() / power.sum()) if power.any() else 0.0
