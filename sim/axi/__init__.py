"""Checking the AXI wrapper through its own ports."""
