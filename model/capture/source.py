"""The file to be read, what the user states about it, and where notes and progress go."""

from dataclasses import dataclass, field
from typing import NoReturn

from stochadc.model.errors import InputError
from stochadc.model.formats.names import shown
from stochadc.model.formats.table import Progress, Table

MAX_CODE_WIDTH = 48  # a float holds such a code exactly, with room for arithmetic
NOT_CODES = "looks like comparator bits, not codes; give the array's spec as `spec`"
_ALLOWED = {"radix": ("hex", "binary", "octal", "decimal"), "holds": ("bits", "index", "codes")}


@dataclass
class Source:
    table: Table
    column: str | None = None
    radix: str | None = None
    clock: str | None = None
    valid: str | None = None
    holds: str | None = None
    all_columns: bool | None = None  # None where the command has no such option
    continuous: bool = False  # the samples must form one unbroken record
    notes: list[str] = field(default_factory=list)
    progress: Progress | None = None

    def __post_init__(self) -> None:
        for name, allowed in _ALLOWED.items():
            if (value := getattr(self, name)) is not None:
                if value.lower() not in allowed:
                    raise InputError(f"`{name}` is {shown(value)}, and must be one of {', '.join(allowed)}")
                setattr(self, name, value.lower())
        if self.all_columns and self.column is not None:
            raise InputError("give `column` or `all_columns`, not both")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.table.path}: {problem}")
