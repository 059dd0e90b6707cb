"""The local cluster: a link against the embedded one, vector search, and decisions. Run: make bench-cluster"""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import faiss
import numpy as np

from plait import Project, RemoteProject
from plait.wire.messages import Verdicts
from plait.wire.stubs import Stub
from plait.wire.v1 import index_pb2
from plait_services.runtime.peers import APIS
from sets import inputs, require_data

sys.path.append(str(Path(__file__).resolve().parents[1] / "deploy"))
from local_cluster import LocalCluster

ROUNDS = 2
VECTORS, WIDTH, QUERIES = 1_000_000, 128, 2000
DECISIONS = 1500


def cpu_seconds(cluster: LocalCluster) -> float:
    """Of this process, its ended children and the cluster. Other work disturbs it less than the clock."""
    sessions, ticks = {str(process.pid) for process in cluster.processes.values()}, 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15])) * (fields[3] in sessions)
    return sum(os.times()[:4]) + ticks / os.sysconf("SC_CLK_TCK")


def remote(cluster: LocalCluster, name: str, url: str = LocalCluster.url) -> RemoteProject:
    return RemoteProject(url, name, str(cluster.settings["root_token"]))


def linking(cluster: LocalCluster, folder: Path) -> None:
    """Each way links natality into a new project, in turn. The first round only warms caches and imports."""
    (data,), (codebook,) = inputs("natality")

    def command(name: str) -> None:
        words = "-m", "plait", "link", data, "--codebook", codebook, "-p", folder / f"command-{name}"
        subprocess.run([sys.executable, *words], check=True, capture_output=True)

    ways = {
        "`plait link`": command,
        "a warm Python process": lambda name: Project(folder / name).link(data, codebook),
        "the cluster": lambda name: remote(cluster, name).link(data, codebook),
    }
    taken: dict[str, list[tuple[float, float]]] = {way: [] for way in ways}
    for number in range(ROUNDS + 1):
        for way, link in ways.items():
            # An embedded link is not charged for the idle cluster.
            cpu = partial(cpu_seconds, cluster) if way == "the cluster" else lambda: sum(os.times()[:4])
            start, used = time.perf_counter(), cpu()
            link(f"round-{number}")
            taken[way].append((time.perf_counter() - start, cpu() - used))
    best = {way: np.min(each[1:], axis=0) for way, each in taken.items()}
    for way, own in best.items():
        ratios = best["the cluster"] / own
        print(
            "Link by {}: {:.1f} s, {:.1f} CPU s; the cluster takes {:.2f} and {:.2f} times".format(way, *own, *ratios)
        )


def searching(cluster: LocalCluster, _: Path) -> None:
    """The vectors are made up: 20,000 concepts in 200 topics, each spread as widely as the level above it."""
    random = np.random.default_rng(0)

    def around(centres: np.ndarray, count: int) -> np.ndarray:
        return centres[random.integers(len(centres), size=count)] + random.standard_normal((count, WIDTH), np.float32)

    points = around(around(around(np.zeros((1, WIDTH), np.float32), 200), 20_000), VECTORS + QUERIES)
    faiss.normalize_L2(points)
    stored, queries = points[:VECTORS], points[VECTORS:]
    (project := remote(cluster, "vectors")).configure()
    index = Stub(APIS["index"], cluster.address("index"), project.api.issue_token("bench", ["admin"]))
    about, size = {"project": "vectors", "collection": "points"}, 10_000
    parts = (
        index_pb2.PublishRequest(
            **about,
            width=WIDTH,
            keys=map(str, range(row, row + size)),
            vectors=stored[row : row + size].tobytes(),
            last=row + size == VECTORS,
        )
        for row in range(0, VECTORS, size)
    )
    start = time.perf_counter()
    index.call("Publish", parts)
    index.call("Search", index_pb2.SearchRequest(**about, key="0"))
    print(f"Published and loaded {VECTORS:,} vectors of {WIDTH} in {time.perf_counter() - start:.0f} s")
    true, milliseconds, found = faiss.knn(queries, stored, 10, faiss.METRIC_INNER_PRODUCT)[1], [], 0
    for query, nearest in zip(queries.tolist(), true.tolist(), strict=True):
        start = time.perf_counter()
        hits = index.call("Search", index_pb2.SearchRequest(**about, vector=query, top=10)).hits
        milliseconds.append(1000 * (time.perf_counter() - start))
        found += len({int(hit.key) for hit in hits} & set(nearest))
    median, slowest = np.percentile(milliseconds, [50, 99])
    print(f"Search over gRPC: median {median:.1f} ms, p99 {slowest:.1f} ms, recall@10 {found / true.size:.3f}")


def deciding(cluster: LocalCluster, _: Path) -> None:
    """Every request has an id and a reviewer's token, and is answered once PostgreSQL has committed it."""
    (data,), (codebook,) = inputs("natality")
    (project := remote(cluster, "decisions")).link(data, codebook)
    chains = project.concepts(accepted=True).group_by("concept", maintain_order=True).agg("source", "variable")
    ends = [list(zip(sources, names, strict=True)) for _, sources, names in chains.rows()]
    keys = "source_a", "variable_a", "source_b", "variable_b", "verdict"
    rows = iter([dict(zip(keys, (*a, *b, "same"), strict=True)) for own in ends for a, b in pairwise(own)])
    token = project.api.issue_token("bench", ["review"])
    for url, reviewers, size, total in (
        (cluster.grpc_url, 1, 1, DECISIONS // 20),
        (cluster.grpc_url, 64, 1, DECISIONS),
        (cluster.url, 64, 1, DECISIONS),
        (cluster.url, 1, 100, DECISIONS),
    ):
        api = RemoteProject(url, "decisions", token).api
        requests = [Verdicts(list(islice(rows, size)), request_id=uuid.uuid4().hex) for _ in range(total // size)]
        start, used = time.perf_counter(), cpu_seconds(cluster)
        with ThreadPoolExecutor(reviewers) as pool:
            decided = sum(answer.decided for answer in pool.map(api.decide, requests))
        rate, cost = decided / (time.perf_counter() - start), 1000 * (cpu_seconds(cluster) - used) / decided
        print(
            f"Decisions over {url.partition(':')[0]}, {reviewers} at once, {size} a request: {rate:.0f} a second, "
            f"{cost:.1f} CPU ms each"
        )


if __name__ == "__main__":
    require_data()
    parts = {part.__name__: part for part in (linking, deciding, searching)}
    with tempfile.TemporaryDirectory() as scratch, LocalCluster(Path(scratch, "cluster")) as running:
        os.environ["PLAIT_CACHE"] = scratch
        for name in sys.argv[1:] or parts:
            parts[name](running, Path(scratch))
            print(f"  (load {os.getloadavg()[0]:.1f})", flush=True)
