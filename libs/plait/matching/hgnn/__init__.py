"""The harmonized graph neural network of Yu et al. (J Biomed Inform 2022). Torch loads only when training starts.

Every function takes the variables ordered by source, in time order, and then by position.
"""

from plait.matching.hgnn.banlist import banned
from plait.matching.hgnn.evidence import evidence_task, graph_evidence
from plait.matching.hgnn.rounds import embed, open_rows, paper_task, proposals, propose
from plait.matching.hgnn.task import Task, Train, train_here

__all__ = [
    "Task",
    "Train",
    "banned",
    "embed",
    "evidence_task",
    "graph_evidence",
    "open_rows",
    "paper_task",
    "proposals",
    "propose",
    "train_here",
]
