"""Plait turns many health data sets into one table that can be defended."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from plait.domain.errors import InputError, PlaitError

if TYPE_CHECKING:
    from plait.domain.fusion import FusionOptions
    from plait.domain.graph_settings import GraphSettings
    from plait.fusing import fuse
    from plait.fusion.pooling import pool
    from plait.project import Project
    from plait.rebuilding import rebuild
    from plait.remote import RemoteProject
    from plait.studying import assign, sparql, study
    from plait.synthetic import demo

__all__ = [
    "FusionOptions",
    "GraphSettings",
    "InputError",
    "PlaitError",
    "Project",
    "RemoteProject",
    "assign",
    "demo",
    "fuse",
    "pool",
    "rebuild",
    "sparql",
    "study",
]

# FAISS and torch each bring their own threads, which otherwise spin against each other and against other programs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# Loaded on first use, so that `plait --help` need not wait for Polars.
_HOMES = {
    "GraphSettings": "domain.graph_settings",
    "Project": "project",
    "RemoteProject": "remote",
    "demo": "synthetic",
    "rebuild": "rebuilding",
    "FusionOptions": "domain.fusion",
    "fuse": "fusing",
    "pool": "fusion.pooling",
    "assign": "studying",
    "sparql": "studying",
    "study": "studying",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'plait' has no attribute {name!r}")
    return getattr(import_module(f"plait.{_HOMES[name]}"), name)
