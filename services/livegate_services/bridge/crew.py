"""Threads that work together: if one fails, the process ends, and its supervisor starts it again."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import Self

from livegate.errors import LivegateError

log = logging.getLogger(__name__)

Job = Callable[[threading.Event], None]
_PATIENCE = 3.0  # seconds; a thread may be waiting for a broker that is away


class Crew:
    """Each job runs until its event is set, on leaving the block. The first failure is raised there."""

    def __init__(self, jobs: Mapping[str, Job]) -> None:
        self._stop, self._failures = threading.Event(), list[LivegateError]()
        self._threads = [
            threading.Thread(target=self._work, args=(name, job), name=name, daemon=True) for name, job in jobs.items()
        ]

    @property
    def has_failed(self) -> bool:
        return bool(self._failures)

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        deadline = time.monotonic() + _PATIENCE
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        if self._failures:
            raise self._failures[0]

    def _work(self, name: str, job: Job) -> None:
        try:
            job(self._stop)
        except LivegateError as problem:
            self._failures.append(problem)
        except Exception:
            log.exception("the %s thread failed", name)
            self._failures.append(LivegateError(f"internal error in the {name} thread; the log has its place"))
