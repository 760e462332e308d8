"""Transistor-level runs in ngspice: one comparator's offsets, and a whole array's bits."""
