"""49 years of birth records through the separate processes."""

import pytest
from polars.testing import assert_frame_equal

from servers import remote

pytestmark = pytest.mark.cluster


def test_the_cluster_gives_the_embedded_concepts_and_table(cluster, inside, natality):
    files, embedded = natality
    (project := remote(cluster.url)).link(*files)
    job = project.api.jobs("").jobs[0].id
    for step, service in enumerate(("ingestion", "graph", "trainer", "index")):
        assert inside.logged(service, "step finished", job=job, step=step)
    assert_frame_equal(project.concepts(), embedded.concepts())
    assert_frame_equal(project.table(), embedded.table())
