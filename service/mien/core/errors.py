"""Failures that the user can act on. Each message names the cause and the cure."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class MienError(Exception):
    status = 400

    def __init__(self, detail: str, **members: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.members = members  # extra members of the problem document


class Unauthorized(MienError):
    status = 401


class Forbidden(MienError):
    status = 403


class NotFound(MienError):
    status = 404


class Abandoned(MienError):
    """The client stalled, or left."""

    status = 408


class Conflict(MienError):
    status = 409


class TooLarge(MienError):
    status = 413


class Unsupported(MienError):
    status = 415


class BadInput(MienError):
    status = 422


class Unavailable(MienError):
    status = 503


FILE_FAULTS = (BadInput, Unsupported, TooLarge)  # those that another file would not share


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a file's name in front of any error raised while reading it."""
    try:
        yield
    except MienError as error:
        raise type(error)(f"{name}: {error.detail}", **error.members) from error
