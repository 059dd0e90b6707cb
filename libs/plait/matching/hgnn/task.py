"""One training, whole, so that it can be stored and run in another process."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from scipy import sparse

from plait.domain.encoding import Vectors
from plait.domain.graph_settings import GraphSettings
from plait.domain.progress import Progress, silent
from plait.matching.hgnn.banlist import Banlist, Rows
from plait.matching.hgnn.graph import Graph


@dataclass(frozen=True, slots=True)
class Task:
    graph: Graph
    settings: GraphSettings
    nodes: Rows  # the node that stands for each variable
    geometric: bool  # whether the layers are torch-geometric's own

    def write(self, path: Path) -> None:
        graph = self.graph
        with path.open("wb") as file:
            np.savez(
                file,
                header=np.frombuffer(msgspec.json.encode([self.settings, self.geometric, graph.variables]), np.uint8),
                nodes=self.nodes,
                neighbours=graph.adjacency.indices,
                starts=graph.adjacency.indptr,
                features=graph.features,
                feature_rows=graph.feature_rows,
                names=graph.banlist.names,
                sources=graph.banlist.sources,
            )

    @classmethod
    def read(cls, path: Path) -> "Task":
        with np.load(path, allow_pickle=False) as stored:
            header, neighbours, rows = stored["header"].tobytes(), stored["neighbours"], stored["feature_rows"]
            settings, geometric, variables = msgspec.json.decode(header, type=tuple[GraphSettings, bool, int])
            edges = np.ones(len(neighbours), np.float32), neighbours, stored["starts"]
            adjacency = sparse.csr_array(edges, shape=(len(rows), len(rows)))
            graph = Graph(variables, adjacency, stored["features"], rows, Banlist(stored["names"], stored["sources"]))
            return cls(graph, settings, stored["nodes"], geometric)


# Gives a unit vector for each variable of the task, wherever the training runs.
Train = Callable[[Task, Progress], Vectors]


def train_here(task: Task, progress: Progress = silent) -> Vectors:
    from plait.matching.hgnn.training import layer_for, train

    return train(task.graph, task.settings, layer_for(task), progress)[task.nodes]
