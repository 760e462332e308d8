"""The attributes from which Vivado's IP integrator takes clocks, resets and buses, as UG994 lists them."""

from collections.abc import Iterable

_BUSES = {"s_axi": "interface:aximm", "m_axis": "interface:axis"}
_SIGNALS = {
    "clk": ("clock", "CLK", "ASSOCIATED_RESET rst"),
    "rst": ("reset", "RST", "POLARITY ACTIVE_HIGH"),
    "aclk": ("clock", "CLK", f"ASSOCIATED_BUSIF {':'.join(_BUSES)}, ASSOCIATED_RESET aresetn"),
    "aresetn": ("reset", "RST", "POLARITY ACTIVE_LOW"),
    "irq": ("interrupt", "INTERRUPT", "SENSITIVITY LEVEL_HIGH"),
}


def interface_attributes(ports: Iterable[str]) -> dict[str, dict[str, str]]:
    attributes = {}
    for port in ports:
        bus, _, role = port.rpartition("_")
        kind, parameter = _BUSES.get(bus), "PROTOCOL AXI4LITE" if port == "s_axi_awaddr" else None
        if port in _SIGNALS:
            signal, role, parameter = _SIGNALS[port]
            bus, kind = port, f"signal:{signal}"
        if kind:
            attributes[port] = {"X_INTERFACE_INFO": f"xilinx.com:{kind}:1.0 {bus} {role.upper()}"}
            attributes[port] |= {"X_INTERFACE_PARAMETER": parameter} if parameter else {}
    return attributes
