"""Spec, statistics, tables, golden model and measurement. Nothing here imports Amaranth."""
