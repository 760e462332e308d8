"""The AXI wrapper's registers. The decoder, the C header and the manual's table all come from this description."""

from dataclasses import dataclass, replace
from enum import Enum

from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.mask_port import MASK_WORD_BITS
from stochadc.model.run_rules import RunStatus
from stochadc.model.spec.fields import MAX_CODE_BITS, MAX_COMPARATORS

ADDRESS_BITS = 8
DATA_BITS = 32
MAGIC = int.from_bytes(b"SADC")
MAX_FIFO_DEPTH = 1 << 16
PACKET_BITS = 24
# The registers from this offset up run on the bus's clock, where the FIFO's far end is.
BUS_SIDE = 0x80
CALIBRATIONS = ("none", "table", "on-chip", "prune")
_TABLE, _RUN, _MASK, _LOADABLE = ("table", "on-chip"), ("on-chip",), ("prune",), CALIBRATIONS[1:]
_LEVEL_BITS = MAX_FIFO_DEPTH.bit_length()


class Access(Enum):
    CONSTANT = "constant"
    READ = "read"
    SETTING = "read, write"  # zero after a bus reset
    STROBE = "write"  # reads as zero


@dataclass(frozen=True)
class Field:
    name: str
    low: int
    width: int
    meaning: str
    needs: tuple[str, ...] = CALIBRATIONS  # the values of `backend.calibration` under which it exists

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1 << self.low


@dataclass(frozen=True)
class Register:
    name: str
    offset: int
    access: Access
    fields: tuple[Field, ...]


def _word(
    name: str, offset: int, access: Access, width: int, meaning: str, needs: tuple[str, ...] = CALIBRATIONS
) -> Register:
    return Register(name, offset, access, (Field(name, 0, width, meaning, needs),))


_STATES = ", ".join(f"{status.value} {status.name}" for status in RunStatus)
SAMPLE_VALID = Field("valid", 31, 1, "There was a sample, and this read took it")
REGISTERS = (
    _word("id", 0x00, Access.CONSTANT, 32, f"0x{MAGIC:08X}, which spells SADC"),
    _word("fingerprint", 0x04, Access.CONSTANT, 32, "The first eight digits of the manifest's fingerprint"),
    Register(
        "format",
        0x08,
        Access.CONSTANT,
        (
            Field("code_bits", 0, 8, "The width of a code"),
            Field("lanes", 8, 8, "Samples in a beat"),
            Field("calibration", 16, 2, ", ".join(f"{number} {name}" for number, name in enumerate(CALIBRATIONS))),
        ),
    ),
    _word("entries", 0x0C, Access.CONSTANT, MAX_COMPARATORS.bit_length(), "Entries in a table", _TABLE),
    Register(
        "status",
        0x10,
        Access.READ,
        (
            Field("dropped", 0, 1, "A beat was dropped since clear_flags"),
            Field("clipped", 1, 1, "A sample was clipped since clear_flags"),
            Field("loaded", 2, 1, "The built-in table or mask has been replaced", _LOADABLE),
            Field("switched", 3, 1, "A table took over since table_start or run_start", _TABLE),
            Field("run", 4, 3, _STATES, _RUN),
            Field("finished", 8, 1, "A run ended since clear_flags or run_start", _RUN),
        ),
    ),
    Register(
        "command",
        0x14,
        Access.STROBE,
        (
            Field("clear_flags", 0, 1, "Clears dropped, clipped and finished"),
            Field("table_start", 1, 1, "Begins a load", _TABLE),
            Field("table_commit", 2, 1, "Switches to the loaded table, if it is whole", _TABLE),
            Field("run_start", 3, 1, "Begins on-chip calibration", _RUN),
            Field("run_abort", 4, 1, "Gives it up", _RUN),
            Field("revert", 5, 1, "Goes back to the built-in table or mask", _LOADABLE),
        ),
    ),
    _word("pause", 0x18, Access.SETTING, 1, "While 1, beats are discarded and not counted as drops"),
    _word(
        "packet",
        0x1C,
        Access.SETTING,
        PACKET_BITS,
        "Beats from one tlast to the next, counted from this write; 0 for none",
    ),
    _word("drops", 0x20, Access.READ, 32, "Beats that found the FIFO full, modulo 2^32"),
    _word("clips", 0x24, Access.READ, 32, "Beats with a clipped sample, delivered or not, modulo 2^32"),
    _word("table_write", 0x28, Access.STROBE, 32, "The next entry of a load", _TABLE),
    _word("table_index", 0x2C, Access.SETTING, 32, "The entry, or the bin, to read", _TABLE),
    _word("table_read", 0x30, Access.READ, MAX_CODE_BITS + 1, "That entry of the table in force", _TABLE),
    _word("ramp_low", 0x34, Access.SETTING, 32, "The ramp's lowest code, signed", _RUN),
    _word("ramp_span", 0x38, Access.SETTING, 32, "Its span in codes; 0 if unknown", _RUN),
    _word("run_hits", 0x3C, Access.SETTING, 32, "The samples that a run counts; 0 for whole periods of a ramp", _RUN),
    Register(
        "run_options",
        0x40,
        Access.SETTING,
        (
            Field("gather", 0, 1, "Only gather the histogram", _RUN),
            Field("trust", 1, 1, "Accept a table however far it lies from the built-in one", _RUN),
        ),
    ),
    _word("bin_read", 0x44, Access.READ, 32, "The last run's count of table_index", _RUN),
    Register(
        "interrupts",
        0x48,
        Access.SETTING,
        (
            Field("on_dropped", 0, 1, "Raise irq while dropped is set"),
            Field("on_clipped", 1, 1, "The same for clipped"),
            Field("on_finished", 2, 1, "The same for finished", _RUN),
        ),
    ),
    _word("comparators", 0x4C, Access.CONSTANT, MAX_COMPARATORS.bit_length(), "Bits in the mask", _MASK),
    _word("mask_index", 0x50, Access.SETTING, 32, "The word of the mask to write or read", _MASK),
    _word("mask_write", 0x54, Access.STROBE, MASK_WORD_BITS, "Replaces that word", _MASK),
    _word("mask_read", 0x58, Access.READ, MASK_WORD_BITS, "That word of the mask in force", _MASK),
    _word("polled", BUS_SIDE, Access.SETTING, 1, "While 1, beats go to data and not to the stream"),
    _word("level", BUS_SIDE + 0x04, Access.READ, _LEVEL_BITS, "Beats in the FIFO"),
    Register(
        "data",
        BUS_SIDE + 0x08,
        Access.READ,
        (
            Field("code", 0, MAX_CODE_BITS, "The oldest sample"),
            Field("code_clipped", 29, 1, "It is clipped"),
            Field("gap", 30, 1, "Beats are missing just before it"),
            SAMPLE_VALID,
        ),
    ),
    _word("threshold", BUS_SIDE + 0x0C, Access.SETTING, _LEVEL_BITS, "Raise irq from this level up; 0 for never"),
)


def registers_of(source: PlanLike) -> list[Register]:
    """The registers and fields that this plan's wrapper has."""
    calibration = compile_plan(source).spec.backend.calibration
    kept = ((register, [field for field in register.fields if calibration in field.needs]) for register in REGISTERS)
    return [replace(register, fields=tuple(fields)) for register, fields in kept if fields]


def constants_of(source: PlanLike) -> dict[str, int]:
    """The value of each constant field."""
    plan = compile_plan(source)
    return {
        "id": MAGIC,
        "fingerprint": int(plan.fingerprint[:8], 16),
        "code_bits": plan.code_bits,
        "lanes": plan.lanes,
        "calibration": CALIBRATIONS.index(plan.spec.backend.calibration),
        "entries": plan.comparators + 1,
        "comparators": plan.comparators,
    }


def register_table() -> str:
    """Every register, as the Markdown table in docs/integration.md."""
    rows = [("Offset", "Register", "Access", "Bits", "Field", "Needs", "Meaning"), ("---",) * 7]
    for register in REGISTERS:
        for field in register.fields:
            heading = (f"0x{register.offset:02X}", f"`{register.name}`", register.access.value)
            rows.append(
                (
                    *(heading if field is register.fields[0] else ("",) * 3),
                    f"{field.low + field.width - 1}:{field.low}" if field.width > 1 else str(field.low),
                    "" if field.name == register.name else f"`{field.name}`",
                    "" if field.needs == CALIBRATIONS else ", ".join(field.needs),
                    field.meaning,
                )
            )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
