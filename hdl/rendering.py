"""Filling in the templates that ship with the package."""

from collections.abc import Callable

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


def templates_of(package: str) -> Callable[..., str]:
    """A function that renders a file of the package's `templates` folder with the values given. HTML is escaped."""
    environment = Environment(
        loader=PackageLoader(package),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        autoescape=select_autoescape(["html"]),
    )
    return lambda template, /, *mappings, **values: environment.get_template(template).render(*mappings, **values)
