"""The file that `board download` writes and `board upload` takes back: a table's entries, or a mask's bits."""

from dataclasses import replace
from typing import Any

import numpy as np

from stochadc.model.arrays import Ints
from stochadc.model.capture import read_codes
from stochadc.model.compiler import PlanLike, compile_plan
from stochadc.model.errors import InputError
from stochadc.model.mask_port import enable_bits
from stochadc.model.output_files import PathName, write_columns
from stochadc.model.plan import AbsoluteTable, Plan, PrunedCount

from .client import BoardClient, with_enables


def download_table(board: BoardClient, path: PathName) -> dict[str, Any]:
    """Save the table in force, and return its number of entries and whether it is the built-in or an uploaded one."""
    columns = _columns(board.read_table())
    write_columns(columns, path)
    return {"entries": len(columns["index"]), "table": board.identify().table}


def read_table_file(source: PlanLike, path: PathName) -> Plan:
    """The spec's plan, with the table or the mask of a downloaded file."""
    plan = compile_plan(source)
    size = len(_columns(plan)["index"])

    def column(name: str, largest: int) -> Ints:
        values = np.concatenate(list(read_codes(path, column=name, radix="decimal")))
        if len(values) != size:
            raise InputError(f"{path}: has {len(values)} entries, and this spec's core has {size}")
        if len(wrong := np.flatnonzero(values != np.clip(np.rint(values), 0, largest))):
            raise InputError(f"{path}: entry {wrong[0]} has {name} {values[wrong[0]]:g}, not one from 0 to {largest}")
        return values.astype(np.int64)

    if (column("index", size - 1) != np.arange(size)).any():
        raise InputError(f"{path}: the rows must be in the order of their index, from 0")
    if isinstance(plan.output, PrunedCount):
        return with_enables(plan, column("enabled", 1).astype(bool))
    return replace(plan, output=AbsoluteTable(column("code", plan.max_code), column("clipped", 1).astype(bool)))


def _columns(plan: Plan) -> dict[str, Ints]:
    if isinstance(plan.output, PrunedCount):
        return {"index": np.arange(plan.comparators), "enabled": enable_bits(plan).astype(int)}
    output = plan.absolute_table
    return {"index": np.arange(len(output.table)), "code": output.table, "clipped": output.clips.astype(int)}
