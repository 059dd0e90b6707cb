"""The trainer service's calls and job step."""

import re
from dataclasses import replace

from plait.domain.errors import InputError, TooLargeError
from plait.domain.progress import Progress, silent
from plait.matching.hgnn import Task, train_here
from plait.stages.artifacts import Artifacts, save_vectors
from plait.wire.v1 import trainer_pb2 as api
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.jobs import Done, Next
from plait_services.runtime.project import MAX_TEXTS
from plait_services.runtime.work import Work
from plait_services.trainer import learning
from plait_services.trainer.encoding import SharedEncoder
from plait_services.trainer.training import train_on_ray


class Service:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def Encode(self, request: api.EncodeRequest, caller: Caller) -> api.EncodeResponse:
        project = self._backend.projects.find(caller, request.project, "read")
        if not caller.is_root:  # a service asks for a model that the gateway allowed, or that the project trained
            self._backend.config.check_encoder(request.model)
        if len(request.texts) > MAX_TEXTS:
            raise TooLargeError(f"Send at most {MAX_TEXTS:,} texts at a time.")
        encoder = SharedEncoder(request.model or None, self._backend, project.id)
        vectors = (encoder.uncached if request.uncached and request.texts else encoder)(list(request.texts))
        return api.EncodeResponse(width=vectors.shape[1], vectors=vectors.astype("<f4").tobytes())

    def Train(self, request: api.TrainRequest, caller: Caller) -> api.TrainResponse:
        caller.require_root()
        if not re.fullmatch(r"[0-9a-f]{64}", request.task):
            raise InputError("The task must be the digest of an artifact.")
        project = self._backend.projects.find(caller, request.project, "admin")
        artifacts = self._backend.projects.artifacts(project.id)
        return api.TrainResponse(vectors=self._train(project.id, artifacts, request.task, silent))

    def step(self, work: Work) -> Next | Done:
        if work.lease.step == 0:
            return learning.train(work) if work.submission.kind == "train" else learning.evaluate(work)
        linking = work.linking
        trained = [self._train(work.lease.project, work.artifacts, task, work.progress) for task in linking.tasks]
        return Next("index", replace(linking, trained=trained))

    def _train(self, project: str, artifacts: Artifacts, digest: str, progress: Progress) -> str:
        config, task = self._backend.config, Task.read(artifacts.path(digest))
        if config.ray_address and task.graph.nodes * task.settings.epochs >= config.ray_training_from:
            return train_on_ray(config, self._backend.projects.storage(project), "graph", digest, progress)
        return save_vectors(artifacts, train_here(task, progress))
