"""The Amaranth components of the backend, and their export as Verilog."""
