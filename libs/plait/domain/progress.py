"""How long steps tell a caller where they are."""

from collections.abc import Callable

# Called with the step's name, the units done and the units in all.
Progress = Callable[[str, int, int], None]


def silent(step: str, done: int, total: int) -> None:
    """Report nothing."""
