"""Events over Kafka: at least once, with a topic and a consumer group for each service."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka.errors import CommitFailedError, TopicAlreadyExistsError

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from plait_services.runtime.config import Config
from plait_services.runtime.events import Event, Subscription, topic_of

_SEND_SECONDS = 10


def client_settings(config: Config) -> dict[str, Any]:
    settings = {
        "bootstrap_servers": config.kafka.split(","),
        "security_protocol": config.kafka_protocol,
        "ssl_cafile": config.kafka_ca or None,
        "reconnect_backoff_max_ms": 2000,
    }
    if config.kafka_protocol.startswith("SASL"):
        settings |= {
            "sasl_mechanism": config.kafka_mechanism,
            "sasl_plain_username": config.kafka_username,
            "sasl_plain_password": config.kafka_password,
        }
    return settings


def create_topics(config: Config, topics: Sequence[str]) -> None:
    with closing(KafkaAdminClient(**client_settings(config))) as admin:
        for topic in set(topics) - set(admin.list_topics()):
            with suppress(TopicAlreadyExistsError):  # a factor of -1 is the broker's default
                admin.create_topics({topic: {"num_partitions": config.kafka_partitions, "replication_factor": -1}})


class KafkaBus:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._producer: Any = None  # made on first use, so that a service starts while the broker is away

    def send(self, events: Sequence[Event]) -> None:
        self._producer = self._producer or KafkaProducer(
            **client_settings(self._config),
            max_block_ms=_SEND_SECONDS * 1000,
            delivery_timeout_ms=_SEND_SECONDS * 1000,
            request_timeout_ms=_SEND_SECONDS * 500,
        )
        try:
            for sent in [self._producer.send(topic, content, key.encode()) for topic, key, content in events]:
                sent.get(_SEND_SECONDS)
        except Exception:
            self.close()  # the outbox sends them again; the producer must not pile them up too
            raise

    @contextmanager
    def subscribe(self, service: str) -> Iterator[Subscription]:
        lease = int(max(self._config.lease_seconds, 6) * 1000)  # brokers allow no shorter session
        consumer = KafkaConsumer(
            topic_of(service),
            **client_settings(self._config),
            group_id=f"plait-{service}",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            session_timeout_ms=lease,
            heartbeat_interval_ms=1000,
            # A replica with no free slot stops polling, and so hands its partitions to the others.
            max_poll_interval_ms=2 * lease,
        )
        try:
            consumer.partitions_for_topic(topic_of(service))  # or the first assignment may be made without them
            yield _Consumer(consumer)
        finally:
            consumer.close(autocommit=False, timeout_ms=2000)

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with suppress(Exception):  # it raises for undelivered events, which are still in the outbox
                producer.close(0)


class _Consumer:
    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer

    def take(self, handle: Callable[[bytes], None]) -> None:
        for (record,) in self._consumer.poll(timeout_ms=500, max_records=1).values():
            handle(record.value or b"")
            with suppress(CommitFailedError):  # the partition's next owner sees the event again
                self._consumer.commit(timeout_ms=5000)
