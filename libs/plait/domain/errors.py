"""Errors meant for users. A message names file, place and cause, and never holds a cell value."""


class PlaitError(Exception):
    """The command could not be done; the project is as it was."""


class InputError(PlaitError):
    """A file, option or decision is at fault, so trying again unchanged cannot help."""


class NotFoundError(InputError):
    """The server has no such project, job or file."""


class ConflictError(InputError):
    """The request rests on a state that has changed since."""


class UnauthenticatedError(InputError):
    """The token is absent or unknown."""


class DeniedError(InputError):
    """The token lacks the role."""


class TooLargeError(InputError):
    """The request is past a limit of size."""


class UnavailableError(PlaitError):
    """A server is down or busy, so the same request may succeed later."""


class TooFastError(UnavailableError):
    """The token is past its limit of rate."""
