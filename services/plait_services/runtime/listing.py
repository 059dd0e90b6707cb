"""Listings in pages."""

import hashlib
import io
import re
from collections import OrderedDict

import msgspec
import polars as pl

from plait.domain.errors import ConflictError, InputError, NotFoundError
from plait.wire import operations
from plait.wire.messages import MAX_PAGE, Listing, Page
from plait.wire.operations import Role
from plait_services.runtime.project import OpenProjects
from plait_services.runtime.projects import Hosted, version_of

MATCHES = ("search", "neighbours")  # the index service answers these

_KEPT_FRAMES = 8


def role_for(listing: Listing) -> Role:
    if listing.name not in operations.LISTINGS:
        raise NotFoundError(f"There is no such listing. There are: {', '.join(operations.LISTINGS)}.")
    return operations.LISTINGS[listing.name]


def page_size(asked: int, most: int = 1000) -> int:
    if asked < 0:
        raise InputError("page_size cannot be negative.")
    return min(asked or 1000, most)


class Listings:
    def __init__(self, projects: OpenProjects) -> None:
        self._projects = projects
        self._frames: OrderedDict[str, pl.DataFrame] = OrderedDict()

    def page(self, hosted: Hosted, listing: Listing) -> Page:
        options, size = operations.checked(listing.name, listing.options), page_size(listing.page_size, MAX_PAGE)
        if not (token := re.fullmatch(r"(?:([0-9a-f]{24})-([0-9]{1,12}))?", listing.page_token)):
            raise InputError("The page token is not one that this listing gave.")
        with self._projects.using(hosted) as project:
            revision = len((state := project.read()).decisions)
            facts = msgspec.json.encode([hosted, version_of(state), revision, listing.name, options], order="sorted")
            key, start = hashlib.sha256(facts).hexdigest()[:24], int(token[2] or 0)
            if token[1] not in (None, key):
                raise ConflictError("The project or the options changed since the first page. Start again.")
            if (frame := self._frames.get(key)) is None:
                frame = self._frames[key] = getattr(project, listing.name)(**options)
                if len(self._frames) > _KEPT_FRAMES:
                    self._frames.popitem(last=False)
        frame.slice(start, size).write_ipc_stream(rows := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
        return Page(rows.getvalue(), len(frame), revision, f"{key}-{start + size}" * (start + size < len(frame)))
