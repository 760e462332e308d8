"""Choosing an array: `design` from a requirement, and `sweep` over a grid."""
