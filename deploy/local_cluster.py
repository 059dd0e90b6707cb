"""The whole cluster on loopback, without Docker: `make cluster`. For development and tests, on Linux."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

SERVICES = ("gateway", "ingestion", "graph", "trainer", "index", "fusion")

_HOST = "127.0.0.1"
_PORTS = {"postgres": 8730, "redis": 8731, "kafka": 8732, "s3": 8735, "ray": 8740}
_TOOLS = Path(sys.prefix) / "tools" / "servers"
_START_SECONDS = 240


class LocalCluster:
    """`settings` are the services' own, in lower case and without PLAIT_."""

    url, grpc_url = f"http://{_HOST}:8700", f"grpc://{_HOST}:8701"

    def __init__(self, folder: Path, **settings: object) -> None:
        self.folder, self.processes = folder.resolve(), dict[str, subprocess.Popen[bytes]]()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / "logs").mkdir(exist_ok=True)
        if not (secret := self.folder / "secret").exists():
            secret.write_text(secrets.token_hex(32))
        self._secret = secret.read_text()  # one for every store, since all of them belong to this user
        self.settings = {
            "root_token": self._secret,
            "database_url": f"postgresql://plait:{self._secret}@{_HOST}:{_PORTS['postgres']}/postgres",
            "redis_url": f"redis://:{self._secret}@{_HOST}:{_PORTS['redis']}",
            "artifacts_url": "s3://plait/projects",
            "ray_address": f"ray://{_HOST}:{_PORTS['ray']}",
            "kafka": f"{_HOST}:{_PORTS['kafka']}",
            "kafka_protocol": "SASL_SSL",
            "kafka_username": "plait",
            "kafka_password": self._secret,
            "kafka_ca": str(self.folder / "kafka.crt"),
            "kafka_partitions": 2,
            **{f"{name}_address": self.address(name) for name in SERVICES},
            **settings,
        }
        self._sockets = tempfile.TemporaryDirectory(prefix="ray")  # a Unix socket's path must be short
        self.environment = {
            "AWS_ACCESS_KEY_ID": "plait",
            "AWS_SECRET_ACCESS_KEY": self._secret,
            "AWS_ENDPOINT_URL": f"http://{_HOST}:{_PORTS['s3']}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self._secret,
            "RAY_TMPDIR": self._sockets.name,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled://",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, it keeps Ray on loopback
            "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "300",
            "GRPC_ENABLE_FORK_SUPPORT": "0",  # its handlers can crash the processes that Ray's head starts
            "GLOO_SOCKET_IFNAME": "lo",
            "no_proxy": ",".join(filter(None, [_HOST, os.environ.get("no_proxy")])),
        }

    def address(self, service: str) -> str:
        """Of its gRPC."""
        return f"{_HOST}:{8701 + SERVICES.index(service)}"

    def port(self, name: str) -> int:
        """The one that opens last. For a service, that of its metrics."""
        return _PORTS.get(name) or 8711 + SERVICES.index(name)

    def __enter__(self) -> Self:
        if taken := [name for name in (*_PORTS, *SERVICES) if _listens(self.port(name))]:
            sys.exit(f"Port {self.port(taken[0])} is taken. Is another cluster running?")
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it, too, stops what was started
        try:
            self._prepare()
            self.start(*_PORTS)
            self._run(sys.executable, __file__, "bucket")
            self._run(sys.executable, "-m", "plait", "admin", "migrate")
            self.start(*SERVICES)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*SERVICES)
        self.stop(*_PORTS)
        self._sockets.cleanup()

    def start(self, *names: str) -> None:
        for name in names:
            command, environment = self._command(name)
            with self.log(name).open("ab") as log:
                self.processes[name] = subprocess.Popen(
                    list(map(str, command)),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    env=self._environment() | environment,
                    start_new_session=True,
                )
        deadline = time.monotonic() + _START_SECONDS
        for name in names:
            while not self._is_ready(name):
                if self.processes[name].poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{name} did not start:\n{self.log(name).read_text(errors='replace')[-3000:]}")
                time.sleep(0.1)

    def stop(self, *names: str, how: signal.Signals = signal.SIGTERM) -> None:
        stopping = {name: self.processes.pop(name) for name in names if name in self.processes}
        for name, process in stopping.items():
            process.send_signal(signal.SIGINT if (name, how) == ("postgres", signal.SIGTERM) else how)
        for process in stopping.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(40)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # whatever it left behind
            process.wait()

    def log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"

    def _is_ready(self, name: str) -> bool:
        if name == "postgres":  # it listens before it can answer
            return not subprocess.call(
                [_TOOLS / "bin/pg_isready", "-q", "-U", "plait", "-h", _HOST, "-p", str(_PORTS[name])]
            )
        return _listens(self.port(name))

    def _environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PLAIT_", "AWS_"))}
        return inherited | self.environment | {f"PLAIT_{name.upper()}": str(v) for name, v in self.settings.items()}

    def _run(self, *command: object) -> None:
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self._environment(),
            capture_output=True,
            timeout=_START_SECONDS,
        )
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{(done.stdout + done.stderr).decode(errors='replace')[-3000:]}")

    def _prepare(self) -> None:
        if not (self.folder / "postgres").exists():
            self._run(
                *_postgres("initdb"),
                *["-D", "postgres", "-U", "plait", "-A", "scram-sha-256", "--pwfile", "secret", "-E", "UTF8", "-N"],
            )
        if not (self.folder / "kafka").exists():
            certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN=kafka"
            files = f"-addext subjectAltName=IP:{_HOST} -keyout kafka.key -out kafka.crt"
            self._run(_TOOLS / "bin/openssl", *certificate.split(), *files.split())
            pair = [(self.folder / name).read_text() for name in ("kafka.key", "kafka.crt")]
            (self.folder / "kafka.pem").write_text("".join(pair))
            user = f"SCRAM-SHA-512=[name=plait,password={self._secret}]"
            storage = "format", "-t", "cGxhaXQtbG9jYWwta2FmaA", "-c", _KAFKA_SETTINGS, "--add-scram", user
            self._run(*_JAVA, "kafka.tools.StorageTool", *storage)
        for name in ("s3", "ray"):
            (self.folder / name).mkdir(exist_ok=True)
        # Without this file in its home, Ray's head asks cloud metadata addresses where it is.
        (self.folder / "ray" / "ray_bootstrap_config.yaml").write_text("{}")
        (self.folder / "redis.conf").write_text(
            f'bind {_HOST}\nport {_PORTS["redis"]}\nsave ""\nrequirepass {self._secret}'
        )

    def _command(self, name: str) -> tuple[list[object], dict[str, str]]:
        port = self.port(name)
        match name:
            case "postgres":
                return [*_postgres("postgres"), "-D", "postgres", "-h", _HOST, "-p", port, "-k", "", "-N", 200], {}
            case "redis":
                return [_TOOLS / "bin/redis-server", "redis.conf"], {}
            case "kafka":
                return [*_JAVA, "kafka.Kafka", _KAFKA_SETTINGS], {}
            case "s3":
                keys = {"MINIO_ROOT_USER": "plait", "MINIO_ROOT_PASSWORD": self._secret}
                quiet = dict.fromkeys(("MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"), "off")
                return [
                    _TOOLS / "bin/minio",
                    *f"server s3 --address {_HOST}:{port} --certs-dir s3-certs".split(),
                ], keys | quiet
            case "ray":
                from huggingface_hub.constants import HF_HOME

                return [sys.executable, __file__, "ray"], {"HOME": str(self.folder / "ray"), "HF_HOME": HF_HOME}
        options = f"serve --service {name} --folder {name} --grpc-port {self.address(name).rpartition(':')[2]}"
        return [sys.executable, "-m", "plait", *options.split()], {"PLAIT_METRICS_PORT": str(port)}


_KAFKA_SETTINGS = Path(__file__).resolve().with_name("kafka") / "server.properties"
_JAVA = "java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", _TOOLS / "kafka" / "*"


def _postgres(program: str) -> list[object]:
    # PostgreSQL refuses to run as root. Under another name it can still reach folders that only root may enter.
    disguise = ["unshare", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []
    return [*disguise, _TOOLS / "bin" / program]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _until_told_to_stop() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        signal.pause()


def _ray() -> None:
    """Two nodes of one CPU each. `ray start` cannot add a node on loopback."""
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "node_ip_address": _HOST, "object_store_memory": 200_000_000}
    head = node | {"include_dashboard": False, "ray_client_server_port": _PORTS["ray"]}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    cluster.add_node(**node)
    _until_told_to_stop()
    cluster.shutdown()


def _bucket() -> None:
    import fsspec

    for _ in range(_START_SECONDS):
        with suppress(OSError):  # it listens before it can answer
            return fsspec.filesystem("s3").mkdirs("plait", exist_ok=True)
        time.sleep(0.5)
    sys.exit("The bucket could not be made.")


def _main() -> None:
    with LocalCluster(Path("plait-cluster")) as cluster:
        print(f"REST is on {cluster.url} and gRPC on {cluster.grpc_url}. Logs are in {cluster.folder / 'logs'}.")
        print(f"  export PLAIT_SERVER={cluster.url} PLAIT_TOKEN=$(cat {cluster.folder / 'secret'})")
        print("Ctrl-C stops it. The projects stay.", flush=True)
        _until_told_to_stop()


if __name__ == "__main__":
    {"ray": _ray, "bucket": _bucket}.get("".join(sys.argv[1:]), _main)()
