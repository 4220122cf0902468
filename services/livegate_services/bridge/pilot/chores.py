"""Background work that is tried again for ever: no fault of the pilot's may stop the bridge, and with it the doors."""

import logging
import threading
from collections.abc import Callable

from livegate.errors import LivegateError

log = logging.getLogger(__name__)

_PAUSE_AFTER_FAULT = 1.0


def repeat(what: str, step: Callable[[], object], pause: float, stop: threading.Event) -> None:
    """`step` returns something true if it has more to do at once."""
    complaint = None
    while not stop.is_set():
        try:
            wait, complaint = 0.0 if step() else pause, None
        except Exception as problem:
            wait, known = max(pause, _PAUSE_AFTER_FAULT), isinstance(problem, LivegateError)
            if complaint != (complaint := str(problem) if known else "internal error"):
                log.warning("cannot %s: %s", what, complaint, exc_info=not known)
        stop.wait(wait)
