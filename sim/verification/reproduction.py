"""The command, or Python call, that repeats a failure with a waveform."""

import shlex
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from stochadc.model.compiler import PlanLike

_WAVES = "mismatch.vcd"
_OPTION_NAMES = {"simulator": "sim"}


def spec_arguments(source: PlanLike, calibration: Path | None = None) -> list[str] | None:
    """How the command line names this spec from any folder, or None if it exists only in Python."""
    if not isinstance(source, str | PathLike):
        return None
    spec = str(Path(source).absolute() if Path(source).is_file() else source)
    return [spec, "--calibration", str(calibration.absolute())] if calibration else [spec]


def _from_anywhere(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_anywhere(item) for item in value]
    return str(value.absolute()) if isinstance(value, Path) else value


def reproduction(spec: Sequence[str] | None, options: Mapping[str, Any]) -> str:
    """`options` are keyword arguments of `verify`. Those that are None or empty are left out."""
    given = {
        name: _from_anywhere(value) for name, value in {**options, "waves": _WAVES}.items() if value not in (None, [])
    }
    if spec is None:
        return f"in Python, with the same spec: verify(spec, {', '.join(f'{k}={v!r}' for k, v in given.items())})"
    words = ["stochadc", "verify", *spec]
    for name, value in given.items():
        for item in value if isinstance(value, list) else [value]:
            words += [f"--{_OPTION_NAMES.get(name, name)}", *map(str, item if isinstance(item, tuple) else [item])]
    return shlex.join(words)
