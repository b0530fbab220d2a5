"""Errors whose message is meant for the user, each with the exit status that it leads to."""


class ElectorateError(Exception):
    """A failure with a known cause, shown without a traceback."""

    exit_status = 1


class InputError(ElectorateError):
    """An input cannot be used. The message names the file, the row, the cause and the remedy."""


class UsageError(ElectorateError):
    """The call or the plan is wrong."""

    exit_status = 2


class UnreachableError(ElectorateError):
    """The cluster or the store is out of reach, so trying again may help."""

    exit_status = 3
