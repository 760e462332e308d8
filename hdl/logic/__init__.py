"""What the boxes are built from: pipelines, adder trees, tables and RAM, fitted to a technology."""
