"""Errors meant for users. A message names file, place and cause, and never holds a cell value."""


class PlaitError(Exception):
    """The command could not be done; the project is as it was."""


class InputError(PlaitError):
    """A file, option or decision is at fault, so trying again unchanged cannot help."""
