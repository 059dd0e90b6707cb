"""The page's files, and what its screens read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, FastAPI, Query, Response
from fastapi.responses import RedirectResponse

from plait.domain.errors import NotFoundError, TooLargeError
from plait.stages.review import Review, candidates, concepts, files, history, overview, rules, texts
from plait.wire.messages import Strict
from plait.wire.operations import Role
from plait_services.gateway.operations import Gateway
from plait_services.gateway.rest import Api, Who
from plait_services.runtime.access import Caller

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
}
_MAX_FILES = 100_000
_MAX_EDITS = 100_000

# The page and these routes ship together, so they are no part of the API's contract.
router = APIRouter(include_in_schema=False)
_views = APIRouter(prefix="/review/api/{project}")


@dataclass(frozen=True)
class Wanted(Strict):
    count: Annotated[int, Query(ge=1, le=100)] = 20
    skipped: list[str] = field(default_factory=list)


def add_page(app: FastAPI) -> None:
    app.include_router(router)
    app.include_router(_views, include_in_schema=False)


@router.get("/")
@router.get("/review")
async def to_page() -> Response:
    return RedirectResponse("review/")


@router.get("/review/")
@router.get("/review/{name}.{kind}")
def page_file(name: str = "index", kind: str = "html") -> Response:
    if (file := _PAGE / f"{name}.{kind}") not in set(_PAGE.iterdir()) or file.suffix not in _TYPES:
        raise NotFoundError("The page has no such file.")
    return Response(file.read_bytes(), media_type=_TYPES[file.suffix], headers=_HEADERS)


@router.get("/review/api/caller")
def who(caller: Who) -> dict[str, Any]:
    return {"name": caller.name, "roles": sorted(caller.roles), "root": caller.is_root}


def _view(
    api: Gateway, caller: Caller, project: str, show: Callable[[Review], object], role: Role = "read"
) -> Response:
    """The body is null while the project has no sources."""
    with api.open_projects.using(api.backend.projects.find(caller, project, role)) as opened:
        view = show(opened.review()) if opened.read().result else None
    return Response(msgspec.json.encode(view), media_type="application/json")


@_views.get("/overview")
def review_overview(api: Api, caller: Who, project: str) -> Response:
    return _view(api, caller, project, overview.overview)


@_views.get("/warnings")
def review_warnings(api: Api, caller: Who, project: str) -> Response:
    return _view(api, caller, project, overview.warnings)


@_views.post("/queue")
def review_queue(api: Api, caller: Who, project: str, wanted: Wanted) -> Response:
    return _view(api, caller, project, lambda review: candidates.queue(review, wanted.count, wanted.skipped))


@_views.get("/above")
def review_above(
    api: Api, caller: Who, project: str, probability: Annotated[float, Query(ge=0, le=1)], cautioned: bool = False
) -> Response:
    return _view(api, caller, project, lambda review: candidates.above(review, probability, cautioned=cautioned))


@_views.get("/texts")
def review_texts(
    api: Api, caller: Who, project: str, source_a: str, variable_a: str, source_b: str, variable_b: str
) -> Response:
    a, b = (source_a, variable_a), (source_b, variable_b)
    return _view(api, caller, project, lambda review: texts.compared(review, a, b))


@_views.get("/samples")
def review_samples(
    api: Api, caller: Who, project: str, source_a: str, variable_a: str, source_b: str, variable_b: str
) -> Response:
    a, b = (source_a, variable_a), (source_b, variable_b)
    return _view(api, caller, project, lambda review: texts.samples(review, a, b), "export")


@_views.get("/concepts")
def review_concepts(api: Api, caller: Who, project: str) -> Response:
    return _view(api, caller, project, concepts.grid)


@_views.get("/concept")
def review_concept(api: Api, caller: Who, project: str, source: str, variable: str) -> Response:
    return _view(api, caller, project, lambda review: concepts.concept(review, (source, variable)))


@_views.post("/rules")
def review_rules(
    api: Api, caller: Who, project: str, source: str, variable: str, edits: list[dict[str, str]]
) -> Response:
    """It records nothing."""
    if len(edits) > _MAX_EDITS or len({name for edit in edits for name in edit}) > 100:
        raise TooLargeError(f"A preview takes at most {_MAX_EDITS:,} edits with 100 fields.")
    role: Role = "review" if edits else "read"
    return _view(api, caller, project, lambda review: rules.rules(review, (source, variable), edits), role)


@_views.get("/conversions")
def review_conversions(api: Api, caller: Who, project: str, source: str, variable: str, unit: str) -> Response:
    return _view(api, caller, project, lambda review: rules.conversions(review, (source, variable), unit[:100]))


@_views.get("/history")
def review_history(api: Api, caller: Who, project: str, before: int | None = None) -> Response:
    return _view(api, caller, project, lambda review: history.history(review, before))


@_views.post("/files")
def review_files(
    caller: Who, project: str, paths: Annotated[list[str], Body(max_length=_MAX_FILES)]
) -> list[dict[str, Any]]:
    caller.require(project, "admin")
    return files.sorted_files(paths)
