"""The Verilog and C++ texts that ship with the package."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(loader=PackageLoader(__package__), undefined=StrictUndefined, keep_trailing_newline=True)


def render(name: str, **values: Any) -> str:
    return _TEMPLATES.get_template(name).render(values)
