"""API tokens. Only their hashes are kept; they are random, so a fast hash is enough."""

import logging
import secrets
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from livegate.errors import LivegateError
from livegate.store.files import Files, digest
from livegate.validation import Id, checked_id

log = logging.getLogger(__name__)

STAMP = "tokens"
FROM_SETTINGS = "LIVEGATE_TOKEN"
"""The name of the token that is given in the settings."""


class Role(StrEnum):
    DOOR = "door"
    VIEWER = "viewer"
    CHECKER = "checker"
    ADMIN = "admin"


class Rights(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: Id
    role: Role
    cameras: frozenset[Id] | None = Field(None, description="Null for every camera.")

    def covers(self, camera: str) -> bool:
        return self.cameras is None or camera in self.cameras


class Token(Rights):
    format: Literal[1] = 1
    hash: str
    created_at: AwareDatetime


def new_secret() -> str:
    return f"lg_{secrets.token_urlsafe(32)}"


class TokenShelf:
    def __init__(self, files: Files) -> None:
        self._files = files

    def create(self, name: str, role: Role, cameras: Iterable[str] | None = None) -> str:
        """Returns the secret, which cannot be had again."""
        checked_id(name, "a token's name")
        limit = None if cameras is None else frozenset(checked_id(camera, "a camera id") for camera in cameras)
        if role is Role.ADMIN and limit is not None:
            raise LivegateError("an admin's token cannot be limited to cameras, since enrolments count at all of them")
        if name == FROM_SETTINGS or self._files.read(_place(name)) is not None:
            raise LivegateError(f"there is a token named {name} already; revoke it, or choose another name")
        secret = new_secret()
        token = Token(name=name, role=role, cameras=limit, hash=digest(secret), created_at=datetime.now(UTC))
        self._files.write(_place(name), token)
        self._files.touch(STAMP)
        return secret

    def revoke(self, name: str) -> None:
        found = self._files.read(_place(checked_id(name, "a token's name"))) is not None
        self._files.delete(_place(name))
        self._files.touch(STAMP)  # even if it was gone: an earlier call may have failed between the two steps
        if not found:
            raise LivegateError(f"there is no token named {name}; `livegate tokens list` has their names")

    def __iter__(self) -> Iterator[Token]:
        """A damaged token is left out: it opens nothing, and must not lock out the others."""
        for name in self._files.names("tokens"):
            try:
                if token := self._files.read_json(f"tokens/{name}", Token, _DamagedError):
                    yield token
            except _DamagedError as problem:
                log.warning("%s", problem)


class _DamagedError(LivegateError):
    pass


def _place(name: str) -> str:
    return f"tokens/{digest(name)}.json"
