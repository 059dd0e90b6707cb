"""What a page may show of a distribution: no small count, nothing that gives one away, and no extreme value."""

from collections import Counter
from collections.abc import Sequence

from plait.domain.disclosure import is_small, suppress
from plait.recode.checks import Distribution


def common_codes(series: Sequence[Distribution], most: int, small_count: int) -> list[str]:
    """A word that few people gave can name one of them, so it never reaches a legend."""
    totals = sum((Counter(found.counts) for found in series), Counter[str]())
    return sorted(code for code, count in totals.most_common(most) if not is_small(count, small_count))


def valid_percent(found: Distribution, small_count: int) -> int | None:
    hidden = None in suppress([found.valid, found.rows - found.valid], small_count)
    return None if hidden else round(100 * found.valid / found.rows)


def percents(found: Distribution, codes: Sequence[str], small_count: int) -> list[int | None]:
    """Each code's share of the answers, None where hidden. Finer shares would give the hidden counts away."""
    if not found.counts or found.valid <= small_count:
        return []
    counts = [found.counts.get(code, 0) for code in codes]
    kept = suppress([*counts, found.valid - sum(counts)], small_count)[:-1]
    return [None if count is None else round(100 * count / found.valid) for count in kept]


def percentiles(found: Distribution, small_count: int) -> list[float]:
    """The 5th, 25th, 50th, 75th and 95th."""
    return list(found.quantiles[1:10:2]) if found.valid > 2 * small_count else []
