"""Log lines on standard error: JSON for services, plain for commands."""

import json
import logging
import traceback
from datetime import UTC, datetime

_OURS = ("livegate", "livegate_services")


class _Json(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's own text may quote a password or pixels, so only its type and place are kept.
            frames = traceback.extract_tb(record.exc_info[2])
            line |= {"error": record.exc_info[0].__name__, "at": [f"{each.filename}:{each.lineno}" for each in frames]}
        return json.dumps(line)


def configure_logs(level: str = "warning", service: str | None = None) -> None:
    """`level` is for Livegate alone: at debug, the Kafka client prints the records themselves."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json(service) if service else logging.Formatter("%(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(level.upper())
    logging.getLogger("kafka").setLevel(logging.ERROR if service else logging.CRITICAL)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
