from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from plait import InputError
from plait.matching.vector_index import SearchIndex
from plait.wire.v1 import graph_pb2, index_pb2, trainer_pb2
from plait_services.index.collections import unit
from servers import stub


@pytest.fixture
def index(server):
    return stub("index", server.grpc_url)


def publish(index, project, keys, vectors, last=True):
    about = {"project": project.path.name, "collection": "c", "width": vectors.shape[1]}
    request = index_pb2.PublishRequest(**about, keys=keys, vectors=vectors.astype("<f4").tobytes(), last=last)
    return index.call("Publish", iter([request])).version


def search(index, project, **fields):
    return index.call("Search", index_pb2.SearchRequest(project=project.path.name, **fields))


def test_a_link_publishes_its_variables(server, index, hosted):
    found = search(index, hosted, key="synthetic_1995:SBP", top=100)
    scores = {hit.key: hit.score for hit in found.hits}
    assert (len(scores), found.exact) == (28, True)
    assert scores["synthetic_2005:BPSYS"] > scores["synthetic_2005:SMOKE"]
    described = stub("graph", server.grpc_url).call(
        "DescribeGraphs", graph_pb2.DescribeGraphsRequest(project=hosted.path.name)
    )
    assert [graph.variables for graph in described.graphs] == [28]
    request = trainer_pb2.EncodeRequest(project=hosted.path.name, texts=["body weight", "weight in kg", "religion"])
    weight, kilograms, religion = np.frombuffer(
        stub("trainer", server.grpc_url).call("Encode", request).vectors, "<f4"
    ).reshape(3, -1)
    assert weight @ kilograms > weight @ religion + 0.2


def test_a_search_sees_one_whole_version(index, hosted):
    vectors = np.random.default_rng(0).normal(size=(50, 8))

    def republish(version):
        assert publish(index, hosted, [f"{version}-{row}" for row in range(50)], vectors) == version

    republish(1)
    with ThreadPoolExecutor(1) as pool:
        publishing = [pool.submit(republish, version) for version in range(2, 8)]
        seen = 0
        while seen < 7 and not any(each.done() and each.exception() for each in publishing):
            found = search(index, hosted, collection="c", vector=vectors[3])
            assert found.version >= seen
            seen = found.version
            assert (found.hits[0].key, {hit.key[0] for hit in found.hits}) == (f"{seen}-3", {str(seen)})
    for call in (
        lambda: publish(index, hosted, ["a"], vectors[:1], last=False),
        lambda: publish(index, hosted, ["a", "a"], vectors[:2]),
        lambda: publish(index, hosted, ["a"], vectors[:2]),
        lambda: publish(index, hosted, ["a"], vectors[:1] * np.nan),
        lambda: search(index, hosted, collection="c", vector=[1, 2]),
        lambda: search(index, hosted, collection="c", key="absent"),
    ):
        with pytest.raises(InputError):
            call()
    assert search(index, hosted, collection="c", key="7-0").version == 7


@pytest.mark.parametrize("spread", [0.3, 30])
def test_an_approximate_index_keeps_its_recall_however_clustered(spread, tmp_path):
    random = np.random.default_rng(0)
    points = unit(
        random.normal(size=(40, 16))[random.integers(40, size=4200)] + spread * random.normal(size=(4200, 16))
    )
    stored, queries = points[:4000], points[4000:]
    SearchIndex.of(stored, exact_up_to=100).write(tmp_path / "index")
    index = SearchIndex.read(tmp_path / "index")
    found = [len({row for row, _ in index.nearest(q, 10)} & set(np.argsort(-stored @ q)[:10])) for q in queries]
    assert not index.exact
    assert np.mean(found) >= 9.5
    assert (index.vector(7) == stored[7]).all()
