import json
import os
from contextlib import closing, contextmanager

import pytest

from servers import eventually


class Inside:
    """An operator's view of the cluster, and the means to disturb it."""

    def __init__(self, cluster):
        self.cluster = cluster

    def database(self):
        import psycopg

        return psycopg.connect(self.cluster.settings["database_url"], autocommit=True)

    def sql(self, statement, *values):
        with self.database() as database:
            cursor = database.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def trigger(self, when, statement):
        self.sql(
            f"CREATE FUNCTION fault() RETURNS trigger AS $$ BEGIN {statement}; RETURN NEW; END $$ LANGUAGE plpgsql"
        )
        self.sql(f"CREATE TRIGGER fault {when} EXECUTE FUNCTION fault()")
        try:
            yield
        finally:
            self.sql("DROP FUNCTION fault CASCADE")

    @contextmanager
    def gates(self, *services):
        """Holds each service's steps when their work is done and not yet committed. Yields `reached` and `let_pass`."""
        ending = "BEFORE UPDATE ON job FOR EACH ROW WHEN (OLD.step < NEW.step OR NEW.state = 'succeeded')"
        waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        with (
            self.trigger(ending, "PERFORM pg_advisory_xact_lock_shared(hashtext(OLD.service))"),
            self.database() as own,
        ):
            for service in services:
                own.execute("SELECT pg_advisory_lock(hashtext(%s))", [service])

            def let_pass(service):
                own.execute("SELECT pg_advisory_unlock(hashtext(%s))", [service])

            yield lambda: eventually(lambda: own.execute(waiting).fetchall(), 240), let_pass

    def logged(self, service, event, **facts):
        lines = [json.loads(line) for line in self.cluster.log(service).read_text().splitlines() if line.endswith("}")]
        return [line for line in lines if line["event"] == event and facts.items() <= line.items()]

    def config(self):
        from plait_services.runtime.config import Config

        return Config(
            **{name: value for name, value in self.cluster.settings.items() if name in Config.__struct_fields__}
        )

    def events(self, *topics):
        """All that the topics hold, as topic, key and content."""
        from kafka import KafkaConsumer, TopicPartition
        from plait_services.runtime.kafka_bus import client_settings

        with closing(KafkaConsumer(**client_settings(self.config()), auto_offset_reset="earliest")) as consumer:
            partitions = [TopicPartition(topic, number) for topic in topics for number in range(2)]
            consumer.assign(partitions)
            count, found = sum(consumer.end_offsets(partitions).values()), []

            def has_all():
                found.extend(record for records in consumer.poll(200).values() for record in records)
                return len(found) >= count

            eventually(has_all)
        return [(record.topic, (record.key or b"").decode(), record.value) for record in found]

    def send(self, events):
        from plait_services.runtime.kafka_bus import KafkaBus

        with closing(KafkaBus(self.config())) as bus:
            bus.send(events)

    def bucket(self):
        import s3fs

        key, secret, url = (
            self.cluster.environment[f"AWS_{n}"] for n in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "ENDPOINT_URL")
        )
        return s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=url, use_listings_cache=False)

    def storage(self, project):
        ((key,),) = self.sql("SELECT id FROM project WHERE name = %s", project.path.name)
        return key, f"plait/projects/{key}"

    @contextmanager
    def settings(self, *services, **changed):
        """Restarts the services with other settings, and afterwards with their own."""
        before = self.cluster.settings
        try:
            self._restart(services, before | changed)
            yield
        finally:
            self._restart(services, before)

    def _restart(self, services, settings):
        self.cluster.stop(*services)
        self.cluster.settings = settings
        self.cluster.start(*services)


@pytest.fixture(scope="session")
def inside(cluster):
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    return Inside(cluster)


@pytest.fixture(autouse=True)
def whole(cluster):
    """A test that fails midway must not take the later ones with it."""
    names = list(cluster.processes)
    yield
    cluster.start(*(name for name in names if name not in cluster.processes))


@pytest.fixture(scope="session")
def natality(shared, tmp_path_factory):
    """Its files, and their link in a folder."""
    from plait import Project

    files = shared / "bench/natality/data", shared / "bench/natality/variables.csv"
    (project := Project(tmp_path_factory.mktemp("natality") / "project")).link(*files)
    return files, project
