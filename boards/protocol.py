"""What the host and the board say to each other. Both sides take their layouts from here.

A frame is a flag, the payload with its CRC-16 (high byte first), and a flag. Inside it, a flag or escape byte is sent
as an escape and the byte with one bit flipped, as in PPP. Neither side needs a timer to find the start of a frame.
"""

from enum import IntEnum

from amaranth.lib import data

from stochadc.model.mask_port import MASK_WORD_BITS
from stochadc.model.plan import Plan, PrunedCount

VERSION = 2
BAUD = 115_200
FLAG, ESCAPE, FLIP = 0x7E, 0x7D, 0x20
CRC_BYTES = 2
PHASE_BITS = 16
HITS_UNIT = 256
MAX_EVERY = 1 << 16


class Command(IntEnum):
    IDENTIFY = 1
    CAPTURE = 2
    READ_TABLE = 3
    SWITCH_TABLE = 4
    # These two have no reply, so that a whole table goes out in one write. The core counts the entries.
    START_TABLE = 5
    WRITE_ENTRY = 6
    GATHER = 7  # counts `last × HITS_UNIT` samples into the core's own histogram
    READ_BINS = 8


class Status(IntEnum):
    DONE = 0
    DAMAGED = 1  # the request's length or CRC was wrong, so its tag means nothing
    REFUSED = 2  # a command that this design lacks, or a switch to a table that did not arrive whole


class SignalSource(IntEnum):
    RAMP = 0
    SINE = 1
    PINS = 2
    RC = 3  # the pins, while the board charges its RC source


# `raw` records the pins' bits in place of the core's output, and `shifted` raises the RC source's second pin.
BURST = data.StructLayout({"phase": PHASE_BITS, "step": PHASE_BITS, "skipped": 16, "source": 2, "raw": 1, "shifted": 1})
# A reply is the request's tag, a status, and for a command that returns items those from 0 to `last`.
REQUEST = data.StructLayout(
    {"command": 8, "tag": 8, "last": 16, "argument": data.UnionLayout({"burst": BURST, "entry": 32})}
)
IDENTITY = data.StructLayout(
    {
        "version": 8,
        "fingerprint": 64,
        "seed": 32,
        "inputs_digest": 32,
        "hertz": 32,
        "buffer_samples": 24,
        "uploaded": 1,
    }
)


def size_in_bytes(layout: data.Layout) -> int:
    return -(-layout.size // 8)


def entry_layout(plan: Plan) -> data.StructLayout:
    """An entry of the table or, for a pruned core, a word of the mask."""
    if isinstance(plan.output, PrunedCount):
        return data.StructLayout({"word": MASK_WORD_BITS})
    return data.StructLayout({"code": plan.code_bits, "clipped": 1})


def sample_layout(plan: Plan) -> data.StructLayout:
    """A relative index means nothing without its window's position, so only an absolute one is recorded."""
    index_bits = plan.comparators.bit_length() if plan.absolute else 0
    return data.StructLayout({"code": plan.code_bits, "clipped": 1, "index": index_bits})


def pin_count(plan: Plan) -> int:
    return plan.comparators if plan.spec.board else 0


def recorded_bits(plan: Plan) -> int:
    """The width of the capture buffer, which holds either samples or the pins' bits."""
    return max(sample_layout(plan).size, pin_count(plan))


def short_fingerprint(plan: Plan) -> int:
    return int(plan.fingerprint[: IDENTITY["fingerprint"].width // 4], 16)


def takes_uploads(plan: Plan) -> bool:
    """Whether the core has a table or a mask to load."""
    return plan.spec.backend.calibration != "none"
