"""Errors that a user can mend. The message is one line: where, what, and the remedy."""


class FuntoolsError(Exception):
    exit_code = 1


class DataError(FuntoolsError):
    """An input is damaged, ambiguous or at odds with another."""


class UsageError(FuntoolsError):
    """The options do not make sense together."""

    exit_code = 2
