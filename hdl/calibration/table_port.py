# amaranth: UnusedElaboratable=no
"""A calibrated core's tables, and the port through which they are loaded and read."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from stochadc.hdl.logic.delay import delayed
from stochadc.hdl.logic.fabric import Fabric
from stochadc.model.plan import Plan

from .loadable_table import LoadableTable
from .table_loader import TableLoader, load_layout, update_layout


class TablePort(wiring.Component):
    """Drives `i_update` of the lanes' tables, and reads from a copy of its own so that samples never wait."""

    i_load: Signal
    i_read: Signal
    i_index: Signal
    o_update: Signal
    o_switched: Signal
    o_loaded: Signal
    o_valid: Signal
    o_entry: Signal

    def __init__(self, fabric: Fabric, plan: Plan) -> None:
        self._plan = plan
        self._loader, self._table = TableLoader(fabric, plan), LoadableTable(fabric, plan)
        self.switch_latency = self._loader.latency + self._table.update_latency + 1
        self.read_latency = self._table.latency + 2
        super().__init__(
            {
                "i_load": In(load_layout(plan).size),
                "i_read": In(1),
                "i_index": In(len(self._table.i_index)),
                "o_update": Out(len(self._loader.o_update)),
                "o_switched": Out(1),
                "o_loaded": Out(1),
                "o_valid": Out(1),
                "o_entry": Out(plan.code_bits + 1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.loader, m.submodules.table = loader, table = self._loader, self._table
        # One more register spares the lanes' write bus the way to this copy.
        update = delayed(m, "update", loader.o_update)
        m.d.comb += [
            loader.i_load.eq(self.i_load),
            self.o_update.eq(loader.o_update),
            table.i_update.eq(update),
            table.i_index.eq(delayed(m, "index", self.i_index, reset_less=True)),
        ]
        loaded = update_layout(self._plan)(loader.o_update).loaded
        switching = delayed(m, "switching", loader.o_switched, table.update_latency)
        answering = delayed(m, "reading", self.i_read, self.read_latency - 1)
        m.d.sync += [
            self.o_switched.eq(switching),
            self.o_loaded.eq(delayed(m, "loaded", loaded, table.update_latency)),
            self.o_valid.eq(answering),
            self.o_entry.eq(Cat(table.o_code, table.o_clipped) & answering.as_signed()),
        ]
        return m
