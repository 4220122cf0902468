"""Which attempts a worker that has fallen behind still begins."""

from cachetools import LRUCache

from livegate.reasons import Reason

_BURST, _RATE = 30.0, 3.0  # attempts of one camera, and attempts a second; no door needs more
_BEHIND = 0.2  # of the freshness
_REMEMBERED_CAMERAS = 10_000


class Admission:
    """Refuses well before an attempt would expire. Otherwise, under overload, every attempt would expire midway."""

    def __init__(self, freshness: float, share: float) -> None:
        self._behind, self._too_old = _BEHIND * freshness, share * freshness
        self._allowances: LRUCache[str, tuple[float, float]] = LRUCache(_REMEMBERED_CAMERAS)

    def refusal(self, camera: str, time: float, now: float) -> Reason | None:
        allowance, counted = self._allowances.get(camera, (_BURST, time))
        allowance = min(_BURST, allowance + _RATE * max(0.0, time - counted))
        self._allowances[camera] = max(0.0, allowance - 1), time
        if now - time > self._too_old:
            return Reason.STALE
        return Reason.OVERLOADED if allowance < 1 and now - time > self._behind else None
