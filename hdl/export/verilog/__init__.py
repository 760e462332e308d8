"""Any component as Verilog-2005 that a person can review, and that is the same on every run and every machine.

Amaranth's own export goes through a netlist, which loses the names of ports and intermediate values. This one keeps
the design's modules, signals and expressions. `tests/hdl/export/test_writer.py` proves the two equivalent.
"""

import re
from collections.abc import Mapping
from typing import Any

from amaranth.hdl import Fragment
from amaranth.lib import wiring
from amaranth.lib.cdc import AsyncFFSynchronizer, FFSynchronizer

from stochadc.hdl.input_stage import InputStage
from stochadc.hdl.logic.pipeline import LUT_LEVEL_SUFFIX
from stochadc.hdl.rendering import templates_of
from stochadc.model.errors import InputError

from .circuit import Box
from .keywords import KEYWORDS
from .lowering import lower
from .modules import Printing, module_texts
from .naming import Names
from .trimming import narrow, route, trim

DEFAULT_TOP = "stochadc_core"


def check_top(top: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", top) or len(top) > 64 or top in KEYWORDS:
        raise InputError(
            f"top = {top!r}: must be up to 64 letters, digits and single underscores, start with a letter, "
            "and not be a Verilog keyword"
        )
    return top


def to_verilog(
    component: wiring.Component,
    top: str = DEFAULT_TOP,
    *,
    family: str | None = None,
    fragment: Fragment | None = None,
    port_attributes: Mapping[str, Mapping[str, Any]] | None = None,
    appendix: str = "",
) -> str:
    """Every module's name starts with `top`, so designs with different tops can be compiled together.

    Under the `generic` family, registers have no initial values. `fragment` is the component if it is already
    elaborated, and `appendix` the text of modules that it instantiates.
    """
    box, ports = lower(fragment or Fragment.get(component, None), component, check_top(top))
    trim(box, ports.values())
    uses = {inner: narrow(inner) for inner in box.walk()}
    route(box, uses, ports.values())
    for name, attributes in (port_attributes or {}).items():
        ports[name].attributes = {**ports[name].attributes, **attributes}
    for inner in box.walk():
        _mark(inner, family)
    fixed = {net: name for name, net in ports.items()}
    names = {inner: Names(inner, fixed if inner is box else {}) for inner in box.walk()}
    modules = module_texts(Printing(uses, names, initial_values=family != "generic"), box, top)
    relayed = any(net.clocking and net.clocking.asynchronous for inner in box.walk() for net in inner.nets)
    return templates_of("stochadc.hdl.export")("file.v", modules="\n".join(modules) + appendix, relayed=relayed)


def _mark(box: Box, family: str | None) -> None:
    """Add the attributes that synthesis needs."""
    if box.name.endswith(LUT_LEVEL_SUFFIX):
        box.attributes = {**box.attributes, "keep_hierarchy": "yes"}
    source = box.source
    synchronizes = isinstance(source, FFSynchronizer | AsyncFFSynchronizer) or (
        isinstance(source, InputStage) and source.latency > 1
    )
    for net in box.nets:
        if net.clocking and (synchronizes or "ASYNC_REG" in net.attributes):
            # Yosys does not know ASYNC_REG, and on this family would pack the stages into shift-register LUTs.
            net.attributes = {**net.attributes, "ASYNC_REG": "TRUE", **({"keep": "true"} if family == "xc7" else {})}
