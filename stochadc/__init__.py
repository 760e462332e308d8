"""Digital backends for redundant flash ADCs.

Each public name is imported when it is first used, so that the command line starts without the heavy libraries.
"""

from importlib import import_module
from typing import Any

_NAMES_BY_MODULE = {
    "model.errors": "StochadcError InputError MissingToolError CheckError",
    "model.spec": "Spec",
    "model.spec_file": "load_spec preset_names",
    "model.plan": "Plan",
    "model.compiler": "compile_plan",
    "model.chip": "Chip",
    "model.golden": "convert trace",
    "model.evaluation": "evaluate",
    "model.decoding": "decode",
    "model.capture": "read_words read_codes",
    "model.analysis": "analyze analyze_codes",
    "model.calibration": "calibrate calibrate_indices",
    "model.calibration_file": "Calibration load_calibration apply_calibration",
    "hdl.core": "Core",
    "hdl.stream_core": "StreamCore",
    "hdl.export": "generate",
    "sim.verification": "verify",
    "sim.vectors": "export_vectors",
    "boards.synthesis": "synthesize",
    "boards.build": "build_board",
    "boards.client": "connect",
    "boards.self_test": "self_test",
    "boards.capture": "capture",
    "demonstration": "demo",
    "report": "write_report",
    "model.requirement": "Requirement",
    "exploration.design": "design",
    "exploration.sweep": "sweep",
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
