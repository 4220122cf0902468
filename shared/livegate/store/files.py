"""The store's files, in a folder or behind an fsspec URL. A missing file is told apart from a missing store."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from livegate import limits
from livegate.errors import LivegateError, StoreError
from livegate.files import write_atomically

_MARKER, _MARKER_CONTENT = "livegate-store.json", b'{"format": 1}\n'

Document = TypeVar("Document", bound=BaseModel)


def digest(name: str) -> str:
    """Ids are any text, so they never become paths themselves."""
    return hashlib.sha256(name.encode()).hexdigest()


class Files:
    """Every method raises StoreError if the store does not answer."""

    def __init__(self, location: str) -> None:
        self._location = location
        self.folder = None if "://" in location else Path(location).expanduser().absolute()
        """If the store is a local folder."""

    def create(self) -> None:
        """Make the store if there is none. A process calls this once, so a volume that goes missing is noticed."""
        with self._errors():
            found = self._read(_MARKER)
            if found is None:
                if self.folder:
                    self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._write(_MARKER, _MARKER_CONTENT)
            elif found != _MARKER_CONTENT:
                raise StoreError(f"the store's {_MARKER} is damaged, or from a newer release")

    def read(self, name: str) -> bytes | None:
        """None only if the store is there and the file is not."""
        with self._errors():
            if (content := self._read(name)) is None:
                self._require_marker()
            return content

    def read_json(self, name: str, kind: type[Document], error: type[LivegateError] = StoreError) -> Document | None:
        try:
            return None if (content := self.read(name)) is None else kind.model_validate_json(content)
        except ValidationError:
            raise error(f"the store's {name} is damaged, or from a newer release") from None

    def write(self, name: str, content: bytes | BaseModel) -> None:
        """Whole or not at all."""
        with self._errors():
            self._require_marker()
            self._write(name, content if isinstance(content, bytes) else content.model_dump_json().encode())

    def names(self, folder: str) -> list[str]:
        with self._errors():
            try:
                if self.folder:
                    paths = [path.name for path in (self.folder / folder).iterdir()]
                else:
                    self._remote[0].invalidate_cache()
                    paths = self._remote[0].ls(self._path(folder), detail=False)
            except FileNotFoundError:
                self._require_marker()
                return []
        names = (path.rstrip("/").rsplit("/", 1)[-1] for path in paths)
        return sorted(name for name in names if not name.startswith("."))

    def delete(self, name: str) -> None:
        """A file, or a folder with all that is in it."""
        with self._errors(), suppress(FileNotFoundError):
            if not self.folder:
                self._remote[0].rm(self._path(name), recursive=True)
            elif (path := self.folder / name).is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def stamp(self, subject: str) -> bytes | None:
        """Changes whenever `touch` is called, which tells other processes to drop what they have cached."""
        return self.read(f"{subject}.stamp")

    def touch(self, subject: str) -> None:
        self.write(f"{subject}.stamp", secrets.token_hex(8).encode())

    @cached_property
    def _remote(self) -> tuple[Any, str]:
        import fsspec

        filesystem, root = fsspec.core.url_to_fs(self._location)
        return filesystem, root.rstrip("/")

    def _path(self, name: str) -> str:
        return f"{self._remote[1]}/{name}"

    def _read(self, name: str) -> bytes | None:
        try:
            with (self.folder / name).open("rb") if self.folder else self._remote[0].open(self._path(name)) as file:
                if file.seek(0, os.SEEK_END) > limits.MODEL_BYTES:
                    raise StoreError(f"the store's {name} is larger than {limits.MODEL_BYTES >> 20} MB")
                file.seek(0)
                return bytes(file.read())
        except FileNotFoundError:
            return None

    def _write(self, name: str, content: bytes) -> None:
        if self.folder:
            write_atomically(self.folder / name, content, 0o640)
            return
        filesystem, path = self._remote[0], self._path(name)
        partial = f"{path.rsplit('/', 1)[0]}/.partial-{secrets.token_hex(8)}"
        filesystem.makedirs(path.rsplit("/", 1)[0], exist_ok=True)
        filesystem.pipe_file(partial, content)
        filesystem.mv(partial, path)

    def _require_marker(self) -> None:
        if self._read(_MARKER) is None:
            raise StoreError(f"the store has no {_MARKER}; is its volume mounted?")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except LivegateError:
            raise
        except Exception as problem:  # each fsspec backend has errors of its own, and they may quote credentials
            plain = isinstance(problem, OSError) and problem.errno and os.strerror(problem.errno)
            cause = problem if isinstance(problem, ImportError) else plain or type(problem).__name__
            raise StoreError(f"cannot use the store {self.folder or self._location.split(':')[0]}: {cause}") from None
