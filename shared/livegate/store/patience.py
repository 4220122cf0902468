"""Calls to a store that may hang, as a network share or a bucket can."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from livegate.errors import StoreError

Result = TypeVar("Result")
_MOST_HANGING = 8


def in_background(call: Callable[[], Result]) -> Future[Result]:
    """On a daemon thread: an executor's threads would keep the process from stopping while they hang."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as problem:
            future.set_exception(problem)

    threading.Thread(target=run, name="store", daemon=True).start()
    return future


class Patience:
    """Gives each call `seconds`. After one that took longer, the next fail at once for as long again."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._refuse_until = seconds, 0.0
        self._hanging: list[Future[object]] = []

    def __call__(self, call: Callable[[], Result]) -> Result:
        self._hanging = [future for future in self._hanging if not future.done()]
        if self._hanging and (time.monotonic() < self._refuse_until or len(self._hanging) >= _MOST_HANGING):
            raise StoreError("the store has stopped answering")
        future: Future[Result] = in_background(call)
        try:
            return future.result(self._seconds)
        except TimeoutError:
            self._hanging.append(future)  # type: ignore[arg-type]
            self._refuse_until = time.monotonic() + self._seconds
            raise StoreError(f"the store did not answer within {self._seconds:g} s") from None
