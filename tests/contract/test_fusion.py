"""Fusion and studies give on a server what they give in a process of one's own."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import plait
from plait.wire.messages import to_proto
from plait.wire.v1 import fusion_pb2
from servers import remote, stub

PLAN = "data: absent.csv\nresponse: y\ncontrols: {numeric: [x]}\nexposures: [{columns: [z]}]\ncadres: [1]\n"


@pytest.fixture(scope="module", params=["server", pytest.param("cluster", marks=pytest.mark.cluster)])
def host(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def people():
    x, z, noise = np.random.default_rng(0).normal(size=(3, 300))
    return pl.DataFrame({"x": x, "z": x + z, "y": x + z + noise})


def test_fusing_uploads(host, people, tmp_path):
    (project := remote(host.url)).configure()
    recipient, donor, settings = people[:100].drop("z"), people[100:].drop("y"), {"take": "z", "on": ["x"], "draws": 2}
    here = plait.fuse(recipient, donor, **settings)
    assert project.fuse(recipient, donor, tmp_path / "out.parquet", report=False, **settings) == here.summary
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), here.table)

    inputs = [project.upload("recipient", recipient), project.upload("donor", donor)]
    request = {"project": project.path.name, "inputs": inputs, "options": settings | {"report": False}, "file": "a.csv"}
    service = stub("fusion", host.address("fusion") if hasattr(host, "address") else host.grpc_url)
    job = project.wait(service.call("Fuse", to_proto(request, fusion_pb2.FuseRequest)).job.id)
    assert ([output.name for output in job.outputs], job.result["donors"]) == (["a.csv"], 200)


def test_fusing_two_sources(host, small_studies, undisturbed, tmp_path):
    (project := remote(host.grpc_url)).link(*small_studies)
    column = dict(undisturbed.concepts().select("variable", "column").rows())
    sides, settings = ("synthetic_2015", "synthetic_2005"), {"take": column["BPDIA"], "on": column["BPSYS"]}
    project.fuse(*sides, tmp_path / "out.parquet", method="random", report=False, **settings)
    here = plait.fuse(*sides, project=undisturbed, method="random", **settings)
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), here.table)


def test_a_study_of_the_projects_table(host, people, tmp_path):
    (project := remote(host.url)).link({"people": people})
    (plan := tmp_path / "study.yaml").write_text(PLAN)
    columns = ["exposure", "n", "estimate", "se"]
    there = project.study(plan, tmp_path / "out")
    assert_frame_equal(there[columns], plait.study(plan, data=people).results[columns], check_dtypes=False)
    assert (tmp_path / "out" / "cartridges" / "response.trig").is_file()


def test_the_projects_small_count_holds_in_both(host, people, tmp_path):
    gaps = people.with_columns(x=pl.when(pl.int_range(300) >= 15).then("x"))
    (project := remote(host.url)).link({"people": gaps})
    project.api.put_project("small_count: 20")
    found = project.fuse(gaps.drop("z"), people.drop("y"), tmp_path / "out.csv", take="z", on="x", report=False)
    assert "\N{LESS-THAN OR EQUAL TO}20 recipients lack a matching value" in found.notes[0]
    (plan := tmp_path / "study.yaml").write_text(PLAN)
    project.study(plan, tmp_path / "out")
    counts = pl.read_csv(tmp_path / "out" / "counts.csv")["n"]
    assert 285 in counts and 300 not in counts  # the two together would tell of 15
