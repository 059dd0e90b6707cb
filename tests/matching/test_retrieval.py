import numpy as np

from plait.matching import retrieval
from plait.matching.views import unit


def test_the_search_of_large_sources_finds_what_an_exact_one_does(monkeypatch):
    random = np.random.default_rng(0)
    first = random.normal(size=(3000, 32))
    vectors, source = unit(np.r_[first, first + random.normal(0, 0.2, first.shape)]), np.repeat([0, 1], 3000)
    exact = set(zip(*retrieval.nearest_pairs(vectors, source, 1), strict=True))
    monkeypatch.setattr(retrieval, "_EXACT_UP_TO", 0)
    a, b = retrieval.nearest_pairs(vectors, source, 60)  # more than most lists hold
    assert (source[a] != source[b]).all()
    assert len(exact.intersection(zip(a, b, strict=True))) > 0.99 * len(exact)
