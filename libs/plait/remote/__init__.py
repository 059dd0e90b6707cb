"""A project on a server, over REST or gRPC."""

from plait.remote.project import RemoteProject

__all__ = ["RemoteProject"]
