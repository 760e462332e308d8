"""A bus's samples, block by block, as packed words or as numbers."""

from collections.abc import Callable

import numpy as np

from stochadc.model.arrays import Bools, Floats
from stochadc.model.formats.delimited import ends_with_newline
from stochadc.model.formats.names import shown
from stochadc.model.formats.spelled_numbers import Cells, only
from stochadc.model.formats.table import Block
from stochadc.model.words import Words, from_integers, pack, unpack, word_bytes

from .buses import Bus
from .digits import bare_digits, digit_count, digit_words, padded_rows, plain_bits
from .radix import code_radix, stated_radix, word_radix
from .source import MAX_CODE_WIDTH, Source

NOT_CODES = "looks like comparator bits, not codes; give the array's spec as `spec`"


def word_parser(source: Source, bus: Bus, width: int) -> Callable[[Block], Words]:
    parsers = [(_Column(source, place, size or width), size or width) for place, size in bus.parts]
    if len(parsers) == 1 and not bus.picks:
        return parsers[0][0].words
    single_bits = all(size == 1 for _, size in parsers)

    def joined(block: Block) -> Words:
        bits = plain_bits(block, bus.places) if single_bits else None
        if bits is None:
            bits = np.hstack([unpack(column.words(block), size) for column, size in parsers])
        return pack(bits[:, bus.picks] if bus.picks else bits)

    return joined


def code_parser(source: Source, bus: Bus) -> Callable[[Block], Floats]:
    place = bus.places[0]
    if (bus.width or 0) > MAX_CODE_WIDTH or source.table.columns[place].shape:
        source.refuse(f"{shown(bus.name)} {NOT_CODES}")
    if bus.width and (len(bus.parts) > 1 or bus.picks):
        words = word_parser(source, bus, bus.width)
        return lambda block: _as_numbers(words(block))
    column = _Column(source, place, bus.width or MAX_CODE_WIDTH)
    return lambda block: column.codes(block, bus.width)


class _Column:
    """Reads one column. Its radix is settled at the first block, so that a fault in the rows is heard of first."""

    def __init__(self, source: Source, place: int, width: int) -> None:
        self._source, self._place, self._width = source, place, width
        self._radix, self._size = "binary" if width == 1 else "", 0

    def words(self, block: Block) -> Words:
        cells, width = block[self._place], self._width
        if cells.dtype.kind == "S":
            radix = self._radix = self._radix or word_radix(self._source, self._place, width)
            # A word may be filled out to whole bytes.
            full = () if radix == "decimal" else (digit_count(width, radix), digit_count(width + -width % 8, radix))
            return self._from_digits(block, full * (width > 1))
        if cells.dtype == object:
            return from_integers(cells.tolist(), width)
        if cells.ndim == 1:
            block.refuse(cells % 1 != 0, self._place, "is not a whole number")
            signed = cells.dtype.kind == "i" and 8 * cells.itemsize == width
            whole = cells.astype(f"<u{cells.itemsize}") if signed else cells.astype("<i8")
            return self._fitted(block, np.pad(whole.view(np.uint8).reshape(len(cells), -1), ((0, 0), (0, width // 8))))
        if cells[0].size != width:
            return self._fitted(block, cells.copy())  # not a view, which would keep the file open
        if cells.dtype != bool:
            wrong = ((cells != 0) & (cells != 1)).reshape(len(cells), -1).any(axis=1)
            block.refuse(wrong, self._place, "has a comparator bit that is neither 0 nor 1")
        return pack(cells)

    def codes(self, block: Block, declared: int | None) -> Floats:
        cells = block[self._place]
        if cells.dtype.kind == "S" and not self._radix:
            longest = MAX_CODE_WIDTH if only(cells, b"01") else MAX_CODE_WIDTH // 4
            if np.median(np.strings.str_len(cells)) > longest and only(cells, b"0123456789abcdefABCDEF_"):
                block.refuse(np.array([not stated_radix(self._source, self._place)]), self._place, NOT_CODES)
            self._radix = code_radix(self._source, self._place, declared)
        if cells.dtype.kind != "S" or self._radix == "decimal":
            return block.numbers(self._place)
        return _as_numbers(self._from_digits(block, ()))

    def _from_digits(self, block: Block, full: tuple[int, ...]) -> Words:
        digits = bare_digits(block, self._place, self._radix)
        self._check_length(block, digits, full)
        return self._fitted(block, digit_words(block, self._place, digits, self._radix, self._width))

    def _check_length(self, block: Block, digits: Cells, full: tuple[int, ...]) -> None:
        """Once a column shows leading zeros, every cell must be as long, and within the bounds of `full`."""
        sizes = np.strings.str_len(digits)
        if not self._size and (padded := padded_rows(digits)).any():
            usual = int(np.median(sizes[padded]).round())
            self._size = usual if not full or full[0] <= usual <= full[1] else full[0]
        # Without leading zeros, only a last row shorter than every one before it shows a cut.
        elif not self._size and full and len(sizes) > 1 and (sizes[:-1] == full[0]).all() and sizes[-1] < full[0]:
            self._size = 0 if ends_with_newline(self._source.table.path) else full[0]
        if self._size and (wrong := sizes != self._size).any():
            size, subject = sizes[wrong.argmax()], f"{self._width} bits in {self._radix}" if full else "the rows above"
            cause = "cut off or of the wrong width" if size < self._size else "of the wrong width"
            block.refuse(wrong, self._place, f"is {cause}: {size} digits, where {subject} take {self._size}")

    def _fitted(self, block: Block, words: Words) -> Words:
        size = word_bytes(self._width)
        if 8 * words.shape[1] > self._width:
            excess = words[:, self._width // 8] >> self._width % 8 > 0
            block.refuse(excess | words[:, size:].any(axis=1), self._place, f"needs more than {self._width} bits")
        return np.ascontiguousarray(words[:, :size])


def _as_numbers(words: Words) -> Floats:
    return np.pad(words, ((0, 0), (0, 8 - words.shape[1]))).view("<u8")[:, 0].astype(float)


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
