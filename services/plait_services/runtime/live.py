"""What a server can lose without harm: progress, counts of requests, and embeddings."""

import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

import msgspec
import numpy as np

from plait.adapters.embedding_cache import Cache, EmbeddingCache, text_key
from plait.domain.encoding import Vectors

Activity = tuple[str, int, int]
IDLE: Activity = ("", 0, 0)

_EMBEDDING_SECONDS = 30 * 86400


class Live(Protocol):
    def report(self, job: str, activity: Activity) -> None: ...

    def activity(self, job: str) -> Activity: ...

    def count_request(self, token: str) -> int:
        """The token's requests in this minute, this one included."""

    def embeddings(self, model: str) -> Cache: ...


class InMemory:
    def __init__(self) -> None:
        self._activities: dict[str, Activity] = {}
        self._minute, self._requests, self._lock = 0, Counter[str](), threading.Lock()

    def report(self, job: str, activity: Activity) -> None:
        if activity == IDLE:
            self._activities.pop(job, None)
        else:
            self._activities[job] = activity

    def activity(self, job: str) -> Activity:
        return self._activities.get(job, IDLE)

    def count_request(self, token: str) -> int:
        with self._lock:
            if self._minute != _minute():
                self._minute, self._requests = _minute(), Counter()
            self._requests[token] += 1
            return self._requests[token]

    def embeddings(self, model: str) -> Cache:
        return EmbeddingCache(model)


class InRedis:
    """While Redis is away there is no progress, no limit of rate and no cache, and all else goes on."""

    def __init__(self, url: str) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        self.client: Any = redis.from_url(url, socket_timeout=2, socket_connect_timeout=1, retry=Retry(NoBackoff(), 1))
        self.if_there = suppress(redis.RedisError)

    def report(self, job: str, activity: Activity) -> None:
        with self.if_there:
            self.client.set(f"plait:activity:{job}", msgspec.json.encode(activity), ex=3600)

    def activity(self, job: str) -> Activity:
        with self.if_there:
            if found := self.client.get(f"plait:activity:{job}"):
                return msgspec.json.decode(found, type=Activity)
        return IDLE

    def count_request(self, token: str) -> int:
        key = f"plait:requests:{token}:{_minute()}"
        with self.if_there:
            return int(self.client.pipeline(transaction=False).incr(key).expire(key, 120).execute()[0])
        return 0

    def embeddings(self, model: str) -> Cache:
        return _RedisEmbeddings(self, f"plait:embedding:{model}:".encode())


class _RedisEmbeddings:
    def __init__(self, redis: InRedis, prefix: bytes) -> None:
        self._redis, self._prefix = redis, prefix

    def get(self, texts: Sequence[str]) -> dict[str, Vectors]:
        with self._redis.if_there:
            found = self._redis.client.mget([self._prefix + text_key(text) for text in texts])
            return {text: np.frombuffer(each, np.float32) for text, each in zip(texts, found, strict=True) if each}
        return {}

    def put(self, vectors: Mapping[str, Vectors]) -> None:
        with self._redis.if_there, self._redis.client.pipeline(transaction=False) as writes:
            for text, vector in vectors.items():
                writes.set(self._prefix + text_key(text), vector.tobytes(), ex=_EMBEDDING_SECONDS)
            writes.execute()


def _minute() -> int:
    return int(time.time() // 60)
