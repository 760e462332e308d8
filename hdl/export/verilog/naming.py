"""What each net and instance is called within one module."""

import re
from collections import Counter
from collections.abc import Mapping

from .circuit import Box, Net
from .keywords import KEYWORDS

UNNAMED = "unnamed"
UNUSED = "unused"  # lint tools take a wire of this name to be unread on purpose


class Names:
    """Plain identifiers, each given out once. `fixed` are the names of the top's ports."""

    def __init__(self, box: Box, fixed: Mapping[Net, str]) -> None:
        self._box, self._repeats = box, Counter[str]()
        # A net that is called as its own instance is would hide that from hierarchical names.
        self._taken = {UNUSED, box.name, *fixed.values()}
        self._given: dict[object, str] = dict(fixed.items())
        for child in box.children:
            self.give(child, child.name)
        nets = [*box.ports, *box.nets, *(net for child in box.children for net in child.ports)]
        # The component's own names go first, so that a clash never changes one of them.
        for net in sorted(nets, key=lambda net: net.signal not in box.port_names):
            self.give(net, self._wanted(net))

    def __getitem__(self, item: object) -> str:
        return self._given[item]

    def __contains__(self, item: object) -> bool:
        return item in self._given

    def give(self, item: object, wanted: str) -> str:
        if item not in self._given:
            name = stem = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_")
            while name in self._taken or name in KEYWORDS:
                self._repeats[stem] += 1
                name = f"{stem}_{self._repeats[stem]}"
            self._taken.add(name)
            self._given[item] = name
        return self._given[item]

    def _wanted(self, net: Net) -> str:
        box = self._box
        if net.signal in box.port_names:
            return box.port_names[net.signal]
        for child in box.children:
            if net in child.ports and (port := child.port_names.get(net.signal)):
                return f"{child.name}_{port}"
        # Amaranth calls a signal "$signal" or "$like" when it cannot see the variable.
        if re.match(r"[A-Za-z_]", net.name):
            return net.name
        owners = [*net.box.path(), *net.box.children] if net.box else []
        ports = [owner.port_names[net.signal] for owner in owners if net.signal in owner.port_names]
        return ports[0] if ports else UNNAMED
