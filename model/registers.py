"""The AXI wrapper's registers. The decoder, the C header and the manual's table all come from this description."""

from dataclasses import dataclass
from enum import Enum

from .plan import Plan
from .run_rules import RunStatus
from .spec.fields import MAX_CODE_BITS, MAX_COMPARATORS

ADDRESS_BITS = 8
DATA_BITS = 32
MAGIC = int.from_bytes(b"SADC")
# Each has the registers of those before it.
CALIBRATIONS = ("none", "table", "on-chip")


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
    needs: str = "none"

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1 << self.low


@dataclass(frozen=True)
class Register:
    name: str
    offset: int
    access: Access
    fields: tuple[Field, ...]


def _word(name: str, offset: int, access: Access, width: int, meaning: str, needs: str = "none") -> Register:
    return Register(name, offset, access, (Field(name, 0, width, meaning, needs),))


_STATES = ", ".join(f"{status.value} {status.name}" for status in RunStatus)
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
    _word("entries", 0x0C, Access.CONSTANT, MAX_COMPARATORS.bit_length(), "Entries in a table", "table"),
    Register(
        "status",
        0x10,
        Access.READ,
        (
            Field("dropped", 0, 1, "A beat was dropped since clear_flags"),
            Field("clipped", 1, 1, "A sample was clipped since clear_flags"),
            Field("loaded", 2, 1, "A loaded or learned table is in force", "table"),
            Field("switched", 3, 1, "The table changed since table_start or run_start", "table"),
            Field("run", 4, 3, _STATES, "on-chip"),
        ),
    ),
    Register(
        "command",
        0x14,
        Access.STROBE,
        (
            Field("clear_flags", 0, 1, "Clears dropped and clipped"),
            Field("table_start", 1, 1, "Begins a load", "table"),
            Field("table_commit", 2, 1, "Switches to the loaded table, if it is whole", "table"),
            Field("run_start", 3, 1, "Begins on-chip calibration", "on-chip"),
            Field("run_abort", 4, 1, "Gives it up", "on-chip"),
        ),
    ),
    _word("pause", 0x18, Access.SETTING, 1, "While 1, beats are discarded and not counted as drops"),
    _word("packet", 0x1C, Access.SETTING, 24, "Beats from one tlast to the next, counted from this write; 0 for none"),
    _word("drops", 0x20, Access.READ, 32, "Beats that found the FIFO full, modulo 2^32"),
    _word("clips", 0x24, Access.READ, 32, "Beats with a clipped sample, delivered or not, modulo 2^32"),
    _word("table_write", 0x28, Access.STROBE, MAX_CODE_BITS + 1, "The next entry of a load", "table"),
    _word("table_index", 0x2C, Access.SETTING, MAX_COMPARATORS.bit_length(), "The entry to read", "table"),
    _word("table_read", 0x30, Access.READ, MAX_CODE_BITS + 1, "That entry of the table in force", "table"),
    _word("ramp_low", 0x34, Access.SETTING, MAX_CODE_BITS + 2, "The ramp's lowest code, signed", "on-chip"),
    _word("ramp_span", 0x38, Access.SETTING, MAX_CODE_BITS + 2, "Its span in codes; 0 if unknown", "on-chip"),
)


def registers_of(plan: Plan) -> list[Register]:
    """The registers and fields that this plan's wrapper has."""
    has = CALIBRATIONS[: CALIBRATIONS.index(plan.spec.backend.calibration) + 1]
    kept = ((register, tuple(field for field in register.fields if field.needs in has)) for register in REGISTERS)
    return [Register(register.name, register.offset, register.access, fields) for register, fields in kept if fields]


def constants_of(plan: Plan) -> dict[str, int]:
    """The value of each constant field."""
    return {
        "id": MAGIC,
        "fingerprint": int(plan.fingerprint[:8], 16),
        "code_bits": plan.code_bits,
        "lanes": plan.lanes,
        "calibration": CALIBRATIONS.index(plan.spec.backend.calibration),
        "entries": plan.comparators + 1,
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
                    "" if field.needs == "none" else field.needs,
                    field.meaning,
                )
            )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
