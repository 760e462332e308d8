"""The AXI4-Stream and AXI4-Lite wrapper."""
