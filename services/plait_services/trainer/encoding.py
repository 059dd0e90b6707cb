"""Text encoding behind the shared cache. Many new texts at once go to Ray's actors."""

from collections.abc import Iterator
from typing import Any

from plait.adapters.embedding_cache import Cache
from plait.adapters.encoder import Encoder
from plait.domain.encoding import Vectors
from plait_services.runtime import cluster
from plait_services.runtime.backend import Backend


class SharedEncoder(Encoder):
    def __init__(self, model: str | None, backend: Backend, project: str) -> None:
        super().__init__(model, artifacts=backend.projects.artifacts(project))
        self._backend, self._storage = backend, backend.projects.storage(project)

    def _cache_for(self, identity: str) -> Cache:
        return self._backend.live.embeddings(identity)

    def _encode(self, texts: list[str]) -> Iterator[tuple[str, Vectors]]:
        config = self._backend.config
        if not config.ray_address or len(texts) < config.ray_encoding_from:
            yield from super()._encode(texts)
            return
        ray, count = cluster.connected(config), min(config.encode_workers, len(texts))
        # The actors last for one call, so that idle GPU workers can be scaled away.
        kind: Any = ray.remote(num_cpus=1, num_gpus=config.gpus_per_worker)(_Actor)
        actors = [kind.remote(self._model, self._storage) for _ in range(count)]
        try:
            tasks = [actor.encode.remote(texts[place::count]) for place, actor in enumerate(actors)]
            for part in cluster.results(tasks, lambda _: None):
                yield from part.items()
        finally:
            for actor in actors:
                ray.kill(actor)


class _Actor(Encoder):
    def __init__(self, model: str | None, storage: str) -> None:
        super().__init__(model)
        self._storage = storage

    def encode(self, texts: list[str]) -> dict[str, Vectors]:
        with cluster.artifacts_at(self._storage) as self._artifacts:
            return dict(self._encode(texts))
