"""The loadable table, and the circuit that learns it on the chip."""
