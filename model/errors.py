"""The failures that a user is told about in one line, each with its exit status.

A message names a keyword argument between backticks. The command line shows the matching option in its place.
"""


class StochadcError(Exception):
    """Base of every expected failure."""

    exit_status = 2


class InputError(StochadcError, ValueError):
    """A spec, file or argument cannot be used."""


class MissingToolError(StochadcError):
    """A program or an optional package is not installed. The message says how to get it."""


class CheckError(StochadcError):
    """The job ran and its check failed: a mismatch, a simulator crash, missed timing."""

    exit_status = 1
