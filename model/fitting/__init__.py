"""Fitting a sine or a ramp to a record of samples."""
