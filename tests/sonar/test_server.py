import socket
import tempfile
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from plait import InputError
from servers import ROOT_TOKEN, remote


def test_a_server_trains_and_evaluates_as_a_folder_does(start_server, project, dialects, tiny, other_tiny):
    hosted = remote(start_server(encoders=str(tiny)).url)
    trained, figures = [], []
    for each in (project, hosted):
        case = dialects(each, tiny)
        case.decide(range(40))
        trained.append(each.train(steps=30, learning_rate=0.003))
        figures.append(each.evaluate(case.gold, top=3))
    assert trained[1].kept
    assert trained[1] == trained[0]
    assert_frame_equal(*figures)
    assert_frame_equal(hosted.search("balox"), project.search("balox"))

    hosted.forget_training()
    assert "taught" not in hosted.evaluate(case.gold)["scope"]
    with pytest.raises(InputError, match="no variable 'first'"):
        hosted.evaluate(case.gold.with_columns(variable="source"))
    for encoder in ([tiny, other_tiny], "sapbert+coder", "tuned:" + "0" * 64):
        with pytest.raises(InputError, match="offers only these encoders"):
            hosted.link(encoder=encoder)
    with pytest.raises(InputError, match="no option 'model'"):
        hosted.evaluate(case.gold, model=str(other_tiny))


@pytest.fixture
def two_ray_nodes(monkeypatch):
    """Apart from the local cluster's, since its services offer no model that a test has built."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("Ray Train listens on every interface, so it runs only under deploy/offline")
    with tempfile.TemporaryDirectory(prefix="ray") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or the head asks cloud metadata addresses
        settings = {"HOME": home, "RAY_TMPDIR": home, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": ROOT_TOKEN}
        settings |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled://"}
        for name, value in (settings | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "GLOO_SOCKET_IFNAME": "lo"}).items():
            monkeypatch.setenv(name, value)
        import ray
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 200_000_000}
        nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        try:
            nodes.add_node(**node)
            yield nodes.address
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.mark.cluster
def test_two_ray_workers_train_the_encoder(two_ray_nodes, start_server, dialects, tiny):
    steps = set()
    server = start_server(encoders=str(tiny), ray_address=two_ray_nodes, train_workers=2, checkpoint_steps=20)
    hosted = remote(server.url, progress=lambda step, *_: steps.add(step))
    dialects(hosted, tiny).decide(range(40))
    trained = hosted.train(steps=30, learning_rate=0.003)
    assert "Training on Ray" in steps
    assert trained.kept
    assert trained.after > trained.before + 0.3
