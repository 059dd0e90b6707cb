"""The graph service's calls and job step."""

from dataclasses import replace

from plait.domain.state import LinkPlan
from plait.matching.hgnn import Task
from plait.stages.ingest import variables_of
from plait.stages.link import graphs, plan_link
from plait.wire.v1 import graph_pb2 as api
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.jobs import Next
from plait_services.runtime.project import ServerProject
from plait_services.runtime.work import Work


class Service:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def DescribeGraphs(self, request: api.DescribeGraphsRequest, caller: Caller) -> api.DescribeGraphsResponse:
        project = _Project(self._backend, self._backend.projects.find(caller, request.project, "read"))
        state = project.read()
        tasks = project.tasks(plan_link(state, state.sources, state.result.options)) if state.result else []
        return api.DescribeGraphsResponse(graphs=map(_described, tasks))

    def step(self, work: Work) -> Next:
        project, linking, stored = work.open(_Project), work.linking, []
        work.progress("Building the graph", 0, 1)
        for task in project.tasks(linking.plan):
            task.write(scratch := project.artifacts.scratch())
            stored.append(project.artifacts.put(scratch))
        return Next("trainer", replace(linking, tasks=stored))


class _Project(ServerProject):
    def tasks(self, plan: LinkPlan) -> list[Task]:
        variables = variables_of(plan.sources, self.artifacts)
        return graphs(variables, plan.verdicts, plan.options, plan.options.encode(self._encoder))


def _described(task: Task) -> api.Graph:
    edges = task.graph.adjacency.nnz // 2
    return api.Graph(variables=len(task.nodes), nodes=task.graph.nodes, edges=edges, epochs=task.settings.epochs)
