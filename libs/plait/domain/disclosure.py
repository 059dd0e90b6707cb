"""Small counts can single out a person, so reports hide them."""

from collections.abc import Sequence

SMALL_COUNT = 10  # by default, counts from 1 to this are hidden


def is_small(count: float, threshold: int = SMALL_COUNT) -> bool:
    return 0 < count <= threshold


def count_text(count: int, threshold: int = SMALL_COUNT) -> str:
    return f"\N{LESS-THAN OR EQUAL TO}{threshold}" if is_small(count, threshold) else f"{count:,}"


def suppress(counts: Sequence[int], threshold: int = SMALL_COUNT) -> list[int | None]:
    """The parts of a published total, with None for small ones and for as many others as keep them secret."""
    hidden = {place for place, count in enumerate(counts) if is_small(count, threshold)}
    others = sorted((place for place, count in enumerate(counts) if count > threshold), key=counts.__getitem__)
    small = sum(counts[place] for place in hidden)
    # The sum of the hidden parts is known. It gives them away if there is one, or if all are at one end of the range.
    if hidden and others and (len(hidden) == 1 or small in (len(hidden), len(hidden) * threshold)):
        hidden.add(others[0])
    return [None if place in hidden else count for place, count in enumerate(counts)]


def suppress_flow(left: Sequence[int], threshold: int = SMALL_COUNT) -> list[int | None]:
    """The rows left after each step, with None for small counts and for any that would reveal a small exclusion."""
    shown: list[int | None] = []
    after = 0
    for count in reversed(left):  # the last is the one that readers need
        hidden = is_small(count - after, threshold)
        shown.append(None if hidden else count)
        after = after if hidden else count
    return shown[::-1]
