"""The decoder of `model/registers.py`."""

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import delayed
from stochadc.model.registers import Access, Register

from .access import ACCESS


class RegisterFile(wiring.Component):
    """`fields` has a port for every field that is not constant, and `written` a pulse for every writable register.

    An access is answered `settle_clocks` after it is made, so that the next one sees its effect.
    """

    access: Any
    fields: Any
    written: Any

    def __init__(self, registers: Sequence[Register], constants: Mapping[str, int], *, settle_clocks: int) -> None:
        self._registers, self._constants, self._settle_clocks = registers, constants, settle_clocks
        self._writable = [register.name for register in registers if register.access in (Access.SETTING, Access.STROBE)]
        fields = {
            field.name: (In if register.access == Access.READ else Out)(field.width)
            for register in registers
            for field in register.fields
            if register.access != Access.CONSTANT
        }
        written = wiring.Signature({name: Out(1) for name in self._writable})
        super().__init__({"access": In(ACCESS), "fields": Out(wiring.Signature(fields)), "written": Out(written)})

    def elaborate(self, platform: object) -> Module:
        m, access, asked = Module(), self.access, Signal()
        m.submodules.asked = FFSynchronizer(access.asked, asked)
        # The access holds still from here on, so the clocks after this one may look at it.
        arrived = delayed(m, "arrived", asked ^ delayed(m, "seen", asked))
        chosen = {
            register.name: delayed(m, f"is_{register.name}", access.word == register.offset // 4)
            for register in self._registers
        }
        storing = delayed(m, "storing", arrived & access.write & access.whole)
        for register in self._registers:
            if register.name in self._writable:
                self._store(m, register, storing & chosen[register.name])

        words = (self._word(register) & chosen[register.name].as_signed() for register in self._registers)
        word = delayed(m, "word", reduce(operator.or_, words)[: len(access.result)], reset_less=True)
        known = delayed(m, "known", Cat(chosen.values()).any())
        writable = delayed(m, "writable", Cat(chosen[name] for name in self._writable).any())
        settled = delayed(m, "settled", arrived, self._settle_clocks + 2)
        with m.If(settled):
            m.d.sync += [access.result.eq(word), access.refused.eq(~known | access.write & ~(writable & access.whole))]
        m.d.sync += access.answered.eq(access.answered ^ delayed(m, "answering", settled))
        return m

    def _store(self, m: Module, register: Register, storing: Value) -> None:
        m.d.sync += getattr(self.written, register.name).eq(storing)
        for field in register.fields:
            port = getattr(self.fields, field.name)
            if register.access == Access.STROBE:
                m.d.sync += port.eq(0)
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
