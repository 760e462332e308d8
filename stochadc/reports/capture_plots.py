"""Moved to `stochadc.model.figures`."""

from stochadc.model.figures import plot_format

__all__ = ["plot_format"]
