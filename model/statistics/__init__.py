"""The laws of offsets and inputs, and what a count of comparators tells about the input."""
