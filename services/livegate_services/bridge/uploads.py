"""Checks and enrolments run on threads of their own, and give way to doors."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from livegate_services.bridge import metrics

Result = TypeVar("Result")


class Uploads:
    def __init__(self, threads: int, no_door_waits: threading.Event) -> None:
        self._pool, self._no_door_waits = ThreadPoolExecutor(threads, "upload"), no_door_waits

    async def run(self, work: Callable[[], Result]) -> Result:
        def timed() -> Result:
            with metrics.UPLOAD_SECONDS.time():
                return work()

        return await asyncio.get_running_loop().run_in_executor(self._pool, timed)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
