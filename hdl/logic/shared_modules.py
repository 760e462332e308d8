"""Parts that the export writes once, from a template, so that a user's flow can replace or map them."""

from dataclasses import dataclass, field
from typing import Any

from amaranth import Instance


@dataclass
class SharedModules:
    """The platform of the export. On it, such a part elaborates to an instance of the module `<top>__<kind>`."""

    top: str
    used: set[str] = field(default_factory=set)  # the kinds

    def instance(self, kind: str, **parameters_and_ports: Any) -> Instance:
        self.used.add(kind)
        return Instance(f"{self.top}__{kind}", **parameters_and_ports)
