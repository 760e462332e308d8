"""The cocotb bench of `verify`. The stimulus and the scoreboard stay in the process that started the simulator."""

import os
import pickle
import socket
from typing import Any

import cocotb

from stochadc.sim.driver import Driver


@cocotb.test()
async def drive_blocks(dut: Any) -> None:
    driver = Driver(dut, others=os.environ["STOCHADC_OUTPUTS"].split())
    # Standard input is one end of a socket pair, so the answers go back the same way, clear of any $display.
    with socket.fromfd(0, socket.AF_UNIX, socket.SOCK_STREAM) as link, link.makefile("rb") as requests:
        while requests.peek(1):
            inputs, watch = pickle.load(requests)
            link.sendall(pickle.dumps(await driver.run(inputs, dut.probes if watch else None)))
