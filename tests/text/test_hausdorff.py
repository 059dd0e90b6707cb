import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import directed_hausdorff
from sklearn.feature_extraction.text import TfidfVectorizer

from notes import clinics, findings, groups, history, medicines, notes
from plait import InputError
from plait.matching.content import clusters
from plait.matching.content.hausdorff import Clusters, hausdorff
from plait.matching.content.naming import Field, name_for
from plait.matching.content.terms import terms


def vectors(texts):
    return clusters.tfidf([terms(texts)], [len(texts)])[0]


def test_tfidf_is_scikit_learns():
    texts = notes(0, text=findings)["text"]
    documents = terms(texts).group_by("text", maintain_order=True).agg("term")["term"].to_list()
    expected = TfidfVectorizer(analyzer=list).fit_transform(documents)
    np.testing.assert_allclose(vectors(texts).toarray(), expected.toarray(), atol=1e-6)


def test_distances_are_scipys():
    random = np.random.default_rng(0)
    points, labels = random.random((2, 30, 5), np.float32), random.integers(0, 3, (2, 30))
    found = hausdorff(*(Clusters.of(sparse.csr_array(x), own) for x, own in zip(points, labels, strict=True)))
    for i, j in np.ndindex(3, 3):
        x, y = points[0][labels[0] == i], points[1][labels[1] == j]
        assert found[i, j] == pytest.approx(max(directed_hausdorff(x, y)[0], directed_hausdorff(y, x)[0]), abs=1e-4)


def test_clusters_do_not_mix_kinds_of_text():
    texts = vectors(pl.concat(notes(0, a=history, b=findings, c=medicines).get_columns()))
    found = clusters.clustered(texts)
    assert len(set(zip(found, np.arange(120) // 40, strict=True))) == len(set(found))
    assert clusters.accuracy(texts, found) >= 0.9


def test_the_square_root_rule_stops_before_a_cluster_has_too_few_terms():
    cuts = np.array([np.arange(12) * k // 12 for k in range(1, 7)])  # 12, 6, 4, 3, 2 and 2 terms in the smallest
    assert clusters.by_square_root(sparse.eye_array(12, format="csr"), cuts) == 3


def test_linkage_distances_give_the_knee_and_the_last_large_drop():
    assert clusters.by_linkage(np.array([1, 1.1, 1.2, 4, 4.1, 9, 10])) == (3, 5)


def test_the_method_merges_fields_whatever_their_names(project):
    project.link(clinics(40), method="hausdorff")
    assert frozenset({"east:Findings", "north:field_3", "west:Observation"}) in groups(project)
    assert not any({"east:Findings", "west:History"} <= group for group in groups(project))
    assert project.neighbours(1).filter(variable_a="Indication")["variable_b"].to_list() == ["field_2", "History"]


def test_the_method_needs_text(project):
    with pytest.raises(InputError, match="these sources have 0"):
        project.link({"a": pl.DataFrame({"x": [1]}), "b": pl.DataFrame({"x": [1]})}, method="hausdorff")


def test_naming_steps():
    top = ["mass", "lung", "left", "ct"]
    best, worse = Field("observation", top), Field("findings", top[:1])
    assert name_for([best, worse, worse], top) == "findings"
    assert name_for([best, worse, Field("", top)], top) == "observation"
    assert name_for([best, Field("sx", top, "symptom")], top) == "symptom"
    assert name_for([Field("", top)], top) == "mass lung left"
