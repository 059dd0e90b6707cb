"""The manifests against a real API server, which validates them and runs no pod. Also Compose."""

import gzip
import os
import secrets
import shlex
import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

from local_cluster import SERVICES
from plait.cli.serving import serve
from plait_services.runtime.config import Config
from plait_services.runtime.events import topic_of
from plait_services.runtime.peers import APIS
from servers import eventually

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(sys.prefix) / "tools" / "checkers" / "bin"
OVERLAYS = ["cpu", "gpu"]


def run(program, *words, check=True, **options):
    done = subprocess.run([TOOLS / program, *words], capture_output=True, text=True, cwd=ROOT, timeout=200, **options)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def built(overlay, *kinds):
    found = yaml.safe_load_all(run("kubectl", "kustomize", f"k8s/overlays/{overlay}").stdout)
    return [each for each in found if not kinds or each["kind"] in kinds]


def ray_pods(overlay):
    (ray,) = built(overlay, "RayCluster")
    groups = [ray["spec"]["headGroupSpec"], *ray["spec"]["workerGroupSpecs"]]
    return [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"ray-{number}", "namespace": "plait"}, "spec": spec}
        for number, spec in enumerate(group["template"]["spec"] for group in groups)
    ]


@pytest.fixture(scope="module")
def apply(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(16)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key", "2048"], check=True, capture_output=True)
    etcd, api = "http://127.0.0.1:8760", "https://127.0.0.1:8762"
    commands = [
        f"etcd --listen-client-urls {etcd} --advertise-client-urls {etcd} --listen-peer-urls http://127.0.0.1:8761",
        f"kube-apiserver --etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 "
        "--secure-port=8762 --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens.csv "
        f"--authorization-mode=RBAC --service-account-issuer={api} --service-account-key-file=key "
        "--service-account-signing-key-file=key --service-cluster-ip-range=10.96.0.0/24 "
        "--disable-admission-plugins=ServiceAccount",
    ]
    access = f"--kubeconfig={os.devnull}", f"--server={api}", f"--token={token}", f"--cache-dir={folder}/cache"

    def kubectl(*words, **options):
        return run("kubectl", *access, f"--certificate-authority={folder}/apiserver.crt", *words, **options)

    def applied(manifests, *words, check=True):
        text = manifests if isinstance(manifests, str) else yaml.safe_dump_all(manifests)
        return kubectl("apply", "--server-side", "-f", "-", *words, input=text, check=check)

    with ExitStack() as stack, (folder / "log").open("w") as log:
        for program, *words in map(str.split, commands):
            server = stack.enter_context(
                subprocess.Popen([TOOLS / program, *words], cwd=folder, stdout=log, stderr=log)
            )
            stack.callback(server.kill)
        eventually(lambda: not kubectl("get", "--raw", "/readyz", check=False).returncode, 240)
        applied(built("cpu", "Namespace"))
        yield applied


STRICTLY = "--dry-run=server", "--validate=strict", "--warnings-as-errors"


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_api_server_accepts_every_workload_as_restricted(apply, overlay):
    # The schema of a RayCluster knows nothing of pod security, so its templates are tried as pods.
    manifests = [each for each in built(overlay) if not each["apiVersion"].startswith(("ray.io", "keda.sh"))]
    assert len(apply(manifests + ray_pods(overlay), *STRICTLY).stdout.splitlines()) > 25

    deployment = built(overlay, "Deployment")[0]
    del deployment["spec"]["template"]["spec"]["securityContext"]
    assert "restricted" in (refused := apply([deployment], *STRICTLY, check=False)).stderr
    assert refused.returncode


def test_the_api_server_accepts_the_custom_resources(apply, shared):
    for name in ("ray.io_rayclusters", "keda.sh_scaledobjects", "keda.sh_triggerauthentications"):
        apply(gzip.decompress((shared / f"data/crds/{name}.yaml.gz").read_bytes()).decode())
    for overlay in OVERLAYS:
        custom = built(overlay, "RayCluster", "ScaledObject", "TriggerAuthentication")
        eventually(lambda: "no matches for kind" not in apply(custom, *STRICTLY, check=False).stderr)  # noqa: B023
        assert len(apply(custom, *STRICTLY).stdout.splitlines()) == 7
    custom[0]["spec"]["misspelled"] = 1
    assert apply(custom, *STRICTLY, check=False).returncode


def check_settings(environment):
    names = {name.removeprefix("PLAIT_").lower() for name in environment if name.startswith("PLAIT_")}
    assert set() < names <= set(Config.__struct_fields__)


def service_of(command):
    assert command[:2] == ["plait", "serve"]
    return serve.make_context("serve", command[2:]).params["service"]


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_manifests_fit_the_code(overlay):
    (settings,), (ray,) = built(overlay, "ConfigMap"), built(overlay, "RayCluster")
    check_settings(settings["data"])
    deployments = {each["metadata"]["name"]: each["spec"]["template"] for each in built(overlay, "Deployment")}
    assert set(deployments) == set(APIS) == set(SERVICES)
    for name, pod in deployments.items():
        (container,) = pod["spec"]["containers"]
        assert service_of(container["args"]) == name
        assert {"startupProbe", "readinessProbe", "livenessProbe", "resources"} <= set(container)
        assert {"configMapRef": {"name": settings["metadata"]["name"]}} in container["envFrom"]
        assert container["image"].startswith(f"plait:{version('plait')}")
    for scaled in built(overlay, "ScaledObject"):
        name, trigger = scaled["spec"]["scaleTargetRef"]["name"], scaled["spec"]["triggers"][0]["metadata"]
        assert (trigger["topic"], trigger["consumerGroup"]) == (topic_of(name), f"plait-{name}")
    assert ray["spec"]["rayVersion"] == version("ray")
    has_gpus = any("nvidia.com/gpu" in pod["spec"]["containers"][0]["resources"]["limits"] for pod in ray_pods(overlay))
    assert has_gpus == ("PLAIT_GPUS_PER_WORKER" in settings["data"]) == (overlay == "gpu")


@pytest.mark.parametrize("more", ["", "-f deploy/compose.gpu.yaml"])
def test_compose(more):
    words = shlex.split(f"-f deploy/compose.yaml {more} config")
    assert "PLAIT_" in run("docker-compose", *words, env={}, check=False).stderr  # no secret has a default
    secret = {"PLAIT_ROOT_TOKEN": "a", "PLAIT_STORE_PASSWORD": "b"}
    services = yaml.safe_load(run("docker-compose", *words, env=secret).stdout)["services"]
    for name in SERVICES:
        assert service_of(services[name]["command"]) == name
        check_settings(services[name]["environment"])
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
