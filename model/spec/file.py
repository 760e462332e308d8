"""Reading a spec from a TOML file, a preset or a mapping, with one-line errors."""

import json
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from stochadc.model.errors import InputError

from . import Spec
from .fields import RuleError

SpecLike = Spec | Mapping[str, Any] | str | PathLike[str]
MAX_SPEC_BYTES = 4 << 20
_FILE_KEYS = ("file", "liberty")  # relative to the spec's folder
_PRESETS = files(__package__) / "presets"
_SECTIONS: dict[str, Any] = {
    name: (get_args(field.annotation) or [field.annotation])[0] for name, field in Spec.model_fields.items()
}


def preset_names() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in _PRESETS.iterdir())


def load_spec(source: SpecLike, changes: Mapping[str, Any] | None = None) -> Spec:
    """A spec from a file, a preset's name, a mapping of sections or another spec.

    `changes` sets dotted keys, as in `{"backend.window": 6}`; None restores a key's default.
    """
    if isinstance(source, Spec):
        if not changes:
            return source
        sections = {name: {key: getattr(part, key) for key in part.model_fields_set} for name, part in source if part}
        return _validated(sections, changes, "").coming_from(*source.files)
    if isinstance(source, Mapping):
        return _validated(_lower_keys(source, ""), changes or {}, "")
    return _validated(read_sections(source), changes or {}, f"{source}: ").coming_from(Path(source))


def read_sections(source: str | PathLike[str]) -> dict[str, Any]:
    """The sections of a spec file or a preset, not yet validated. Keys are in lower case, and paths absolute."""
    label = f"{source}: "
    try:
        text = _read(source)
        sections = _lower_keys(tomllib.loads(text), label)
    except UnicodeDecodeError:
        raise InputError(f"{label}not a TOML spec: it is not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1].strip()[:60]
        raise InputError(f"{label}not a TOML spec: {error}: {line!r}") from None
    for section in sections.values():
        for key in _FILE_KEYS:
            if isinstance(section, dict) and isinstance(section.get(key), str):
                section[key] = Path(source).absolute().parent / section[key]
    return sections


def _read(source: str | PathLike[str]) -> str:
    path = Path(source)
    if not path.is_file() and str(source).lower() in preset_names():
        return (_PRESETS / f"{str(source).lower()}.toml").read_text(encoding="utf-8")
    if not path.exists() or path.is_dir():
        raise InputError(f"{source}: no such spec file; the presets are {', '.join(preset_names())}")
    if path.stat().st_size > MAX_SPEC_BYTES:
        raise InputError(f"{source}: too large for a spec (the limit is {MAX_SPEC_BYTES >> 20} MiB)")
    return path.read_text(encoding="utf-8-sig")


def _lower_keys(table: Mapping[str, Any], label: str) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise InputError(f"{label}{key!r} is given twice, in different letter case")
        lowered[key.lower()] = _lower_keys(value, label) if isinstance(value, Mapping) else value
    return lowered


def _validated(sections: dict[str, Any], changes: Mapping[str, Any], label: str) -> Spec:
    for dotted, value in changes.items():
        name, _, key = dotted.lower().partition(".")
        if not key:
            raise InputError(f"{dotted!r}: name a key with its section, as in backend.window")
        if not isinstance(section := sections.setdefault(name, {}), dict):
            continue
        section[key] = value
        if value is None:
            del section[key]
    try:
        return Spec.model_validate(sections)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and the misspelling is the cause.
        cause = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise InputError(label + _describe(cause)) from None


def _describe(error: ErrorDetails) -> str:
    path = [part for part in error["loc"] if isinstance(part, str) and not part.startswith("<")]
    value, allowed = error["input"], error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if isinstance(rule := error.get("ctx", {}).get("error"), RuleError):
        path, value = [*path, rule.key], rule.value
    elif error["type"] == "extra_forbidden":
        owner = _SECTIONS[path[0]] if len(path) > 1 else Spec
        allowed = f"unknown {'key' if len(path) > 1 else 'section'}; allowed are {', '.join(owner.model_fields)}"
    elif path[-1:] == ["range"] and error["type"] in ("missing", "too_long", "tuple_type"):
        allowed = "must be [low, high]"
    elif "<pairs>" in error["loc"] and error["type"] in ("missing", "too_long", "too_short", "tuple_type"):
        allowed = "must be a number, or a list of [reference, value] pairs"
    elif error["type"] == "missing":
        value, allowed = None, "it is required"
    elif error["type"] == "model_type":
        allowed = f"must be a section, written [{path[0]}]"
    key = ".".join(part if part.isprintable() else repr(part) for part in path)
    if value is None:
        return f"{key} is missing: {allowed}"
    shown = json.dumps(value, default=str, ensure_ascii=False)
    return f"{key} = {shown if len(shown) <= 60 else shown[:57] + '...'}: {allowed}"
