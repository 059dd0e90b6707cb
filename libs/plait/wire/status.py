"""Errors cross the wire as a status code and a message, and come out as the class they went in."""

from plait.domain import errors
from plait.domain.errors import PlaitError

# Each class, its gRPC status code and its HTTP status.
_STATUSES: list[tuple[type[PlaitError], str, int]] = [
    (errors.NotFoundError, "NOT_FOUND", 404),
    (errors.ConflictError, "ABORTED", 409),
    (errors.UnauthenticatedError, "UNAUTHENTICATED", 401),
    (errors.DeniedError, "PERMISSION_DENIED", 403),
    (errors.TooLargeError, "OUT_OF_RANGE", 413),
    (errors.InputError, "INVALID_ARGUMENT", 400),
    (errors.TooFastError, "RESOURCE_EXHAUSTED", 429),
    (errors.UnavailableError, "UNAVAILABLE", 503),
    (PlaitError, "INTERNAL", 500),
]


def status_of(error: PlaitError) -> tuple[str, int]:
    return next((code, http) for kind, code, http in _STATUSES if isinstance(error, kind))


def error_for(status: str | int, message: str) -> PlaitError:
    return next((kind for kind, *statuses in _STATUSES if status in statuses), PlaitError)(message)
