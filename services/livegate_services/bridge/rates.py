"""A token bucket for each caller."""

import time

from cachetools import LRUCache

_MOST_CALLERS = 100_000


class Rates:
    def __init__(self, per_second: float) -> None:
        self._rate, self._burst = per_second, max(1.0, 2 * per_second)
        self._buckets: LRUCache[str, tuple[float, float]] = LRUCache(_MOST_CALLERS)

    def wait(self, caller: str) -> float:
        """0 if the caller may go ahead, which is counted; else the seconds until they may."""
        now = time.monotonic()
        allowance, counted = self._buckets.get(caller, (self._burst, now))
        allowance = min(self._burst, allowance + self._rate * (now - counted))
        self._buckets[caller] = allowance - (allowance >= 1), now
        return max(0.0, (1 - allowance) / self._rate)
