"""The decoder of `registers.py`."""

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import any_in_groups, delayed

from .access import ACCESS
from .registers import DATA_BITS, Access, Register

_GROUP = 4  # registers that two LUT levels can choose between
_OWN_CLOCKS = 3  # until a write is stored, or a read has passed both levels of choice


class RegisterFile(wiring.Component):
    """`fields` has a port for every field that is not constant, and `written` a pulse for every writable register.

    An access is answered `settle_clocks` after it is made, so that the next one sees its effect. `read` pulses
    for a `READ` register as `access.result` shows it. `crossing` is for an access that comes from another clock.
    """

    access: Any
    fields: Any
    written: Any
    read: Any

    def __init__(
        self, registers: Sequence[Register], constants: Mapping[str, int], *, settle_clocks: int, crossing: bool
    ) -> None:
        self._crossing = crossing
        self._registers, self._constants, self._settle_clocks = registers, constants, settle_clocks
        self._writable = [register.name for register in registers if register.access in (Access.SETTING, Access.STROBE)]
        fields = {
            field.name: (In if register.access == Access.READ else Out)(field.width)
            for register in registers
            for field in register.fields
            if register.access != Access.CONSTANT
        }
        written = wiring.Signature({name: Out(1) for name in self._writable})
        read = wiring.Signature({register.name: Out(1) for register in registers if register.access == Access.READ})
        pulses = {"written": Out(written), "read": Out(read)}
        super().__init__({"access": In(ACCESS), "fields": Out(wiring.Signature(fields)), **pulses})

    def elaborate(self, platform: object) -> Module:
        m, access, asked = Module(), self.access, self.access.asked
        if self._crossing:
            m.submodules.asked = FFSynchronizer(access.asked, asked := Signal(name="asked"))
        # The access holds still from here on, so the clocks after this one may look at it.
        arrived = delayed(m, "arrived", asked ^ delayed(m, "seen", asked))
        chosen = {
            register.name: delayed(m, f"is_{register.name}", access.word == register.offset // 4)
            for register in self._registers
        }
        storing = delayed(m, "storing", arrived & access.write & access.whole)
        for register in self._registers:
            if register.name in self._writable:
                self._store(m, register, delayed(m, f"to_{register.name}", storing & chosen[register.name]))

        words = [self._word(register) & chosen[register.name].as_signed() for register in self._registers]
        parts = [_any_of(m, "part", words[low : low + _GROUP]) for low in range(0, len(words), _GROUP)]
        word, known = _any_of(m, "word", parts), any_in_groups(m, "known", Cat(chosen.values()), 4)
        writable = any_in_groups(m, "writable", Cat(chosen[name] for name in self._writable), 4)
        refused = delayed(m, "refusing", ~known | access.write & ~(writable & access.whole))
        settled = delayed(m, "settled", arrived, self._settle_clocks + _OWN_CLOCKS)
        with m.If(settled):
            m.d.sync += [access.result.eq(word), access.refused.eq(refused)]
        m.d.sync += access.answered.eq(access.answered ^ delayed(m, "answering", settled))
        for name in self.read.signature.members:
            m.d.sync += getattr(self.read, name).eq(settled & chosen[name] & ~access.write)
        return m

    def _store(self, m: Module, register: Register, storing: Value) -> None:
        m.d.sync += getattr(self.written, register.name).eq(storing)
        for field in register.fields:
            port = getattr(self.fields, field.name)
            # A command's bits are pulses. A word stays, and `written` tells when it came.
            if register.access == Access.STROBE and field.width == 1:
                m.d.sync += port.eq(storing & self.access.data[field.low])
            else:
                with m.If(storing):
                    m.d.sync += port.eq(self.access.data[field.low :])

    def _word(self, register: Register) -> Value:
        if register.access == Access.STROBE:
            return Const(0)
        if register.access == Access.CONSTANT:
            return Const(sum(self._constants[field.name] << field.low for field in register.fields))
        return reduce(
            operator.or_, (getattr(self.fields, field.name).shift_left(field.low) for field in register.fields)
        )


def _any_of(m: Module, name: str, words: Sequence[Value]) -> Value:
    return delayed(m, name, (reduce(operator.or_, words) | Const(0, DATA_BITS))[:DATA_BITS], reset_less=True)
