"""The index service's calls and job step."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain

import numpy as np

from plait.domain.errors import ConflictError, InputError, TooLargeError
from plait.domain.summary import Summary
from plait.stages.artifacts import load_vectors
from plait.stages.ingest import variables_of
from plait.stages.link import candidates
from plait.wire.messages import Listing, from_proto
from plait.wire.names import check_name
from plait.wire.v1 import index_pb2 as api
from plait.wire.v1.common_pb2 import Page
from plait_services.index.collections import VARIABLES, Collections, unit
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.database import hold
from plait_services.runtime.jobs import Done
from plait_services.runtime.listing import Listings, role_for
from plait_services.runtime.project import OpenProjects, ServerProject
from plait_services.runtime.projects import version_of
from plait_services.runtime.work import Work

_MAX_TOP = 1000
_MAX_WIDTH = 8192


class Service:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._collections, self._listings = Collections(backend), Listings(OpenProjects(backend))

    def Search(self, request: api.SearchRequest, caller: Caller) -> api.SearchResponse:
        project = self._backend.projects.find(caller, request.project, "read")
        if not 0 <= request.top <= _MAX_TOP or bool(request.key) == bool(request.vector):
            raise InputError(f"Give either a vector or a key, and a top of at most {_MAX_TOP:,}.")
        version, found = self._collections.current(
            project.id, check_name(request.collection or VARIABLES, "collection")
        )
        vector = found.vector(request.key) if request.key else unit(np.array(request.vector, np.float32))
        if len(vector) != found.index.width:
            raise InputError(f"The collection's vectors have {found.index.width} numbers, not {len(vector)}.")
        hits = [
            api.Hit(key=found.keys[row], score=score) for row, score in found.index.nearest(vector, request.top or 10)
        ]
        return api.SearchResponse(hits=hits, version=version, exact=found.index.exact)

    def Publish(self, requests: Iterator[api.PublishRequest], caller: Caller) -> api.PublishResponse:
        first, most = next(requests, api.PublishRequest()), self._backend.config.max_collection_bytes
        project = self._backend.projects.find(caller, first.project, "admin")
        if check_name(first.collection, "collection") == VARIABLES or not 0 < first.width <= _MAX_WIDTH:
            raise InputError(f"Name a collection other than {VARIABLES}, and give a width from 1 to {_MAX_WIDTH:,}.")
        keys: list[str] = []
        content, size = bytearray(), 0
        for request in chain([first], requests):
            if len(request.vectors) != 4 * first.width * len(request.keys):
                raise InputError("Each message needs one vector of the collection's width for each of its keys.")
            if (size := size + request.ByteSize()) > most:
                raise TooLargeError(f"The collection is over this server's limit of {most:,} bytes.")
            keys += request.keys
            content += request.vectors
        if not request.last or len(set(keys)) < len(keys):
            raise InputError("The stream must end with `last`, and no key may come twice.")
        vectors = np.frombuffer(content, "<f4").reshape(-1, first.width)
        artifacts = self._backend.projects.artifacts(project.id)
        swap = self._collections.prepare(project.id, artifacts, first.collection, keys, vectors)
        with self._backend.engine.begin() as connection:
            hold(connection, project.id)
            return api.PublishResponse(version=swap(connection))

    def ListMatches(self, request: api.ListMatchesRequest, caller: Caller) -> api.ListMatchesResponse:
        listing = from_proto(request.listing, Listing)
        caller.require(listing.project, "read")
        project = self._backend.projects.find(caller, listing.project, role_for(listing))
        return api.ListMatchesResponse(page=Page(**asdict(self._listings.page(project, listing))))

    def step(self, work: Work) -> Done:
        summary, rest = work.open(_Project).complete(work, self._collections), work.linking.result
        return work.done(summary if rest is None else rest | {"summary": summary})


class _Project(ServerProject):
    def complete(self, work: Work, collections: Collections) -> Summary:
        linking = work.linking
        plan, trained = linking.plan, [load_vectors(self.artifacts, digest) for digest in linking.trained]
        if version_of(self.state) != linking.before:
            raise ConflictError("A command changed the project's sources during the job. Submit it again.")
        variables, encode = variables_of(plan.sources, self.artifacts), plan.options.encode(self._encoder)
        links = candidates(variables, trained, plan.verdicts, plan.options, encode, self.artifacts, work.progress)
        keys = [":".join(variable.key) for variable in variables] if trained else []
        vectors = trained[0] if trained else np.zeros((0, 1), np.float32)
        work.writes.append(collections.prepare(self.hosted.id, self.artifacts, VARIABLES, keys, vectors))
        return self._publish(self.state, plan, links)
