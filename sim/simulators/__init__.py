"""What runs the design: Amaranth's simulator, Icarus and Verilator."""
