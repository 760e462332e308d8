"""One register access, on its way from the bus to a register file, which may run on the converter's clock."""

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .registers import ADDRESS_BITS, DATA_BITS

# The bus toggles `asked`, and the registers copy it to `answered` when they are done. Only those two are
# synchronized: each side holds the rest of its signals still from its own toggle until the other's.
ACCESS = wiring.Signature(
    {
        "asked": Out(1),
        "write": Out(1),
        "word": Out(ADDRESS_BITS - 2),
        "whole": Out(1),
        "data": Out(DATA_BITS),
        "answered": In(1),
        "result": In(DATA_BITS),
        "refused": In(1),
    }
)
