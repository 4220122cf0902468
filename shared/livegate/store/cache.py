"""Client models in Redis. It is only a cache: when it fails, the store answers."""

import logging
import time
from collections.abc import Callable
from typing import Any, cast

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from livegate.settings.servers import RedisSettings
from livegate.store.clients import Client
from livegate.store.files import digest

log = logging.getLogger(__name__)

KEPT_SECONDS = 3600
_TIMEOUT, _PAUSE = 0.25, 2.0


class ClientCache:
    """One hash a client, with a field for each general model and revision, so one command erases them all."""

    def __init__(self, settings: RedisSettings, prefix: str) -> None:
        options: dict[str, Any] = {"ssl_ca_certs": str(settings.ca_file)} if settings.ca_file else {}
        self._redis = redis.Redis.from_url(
            settings.url.get_secret_value(),
            password=settings.password.get_secret_value() if settings.password else None,
            socket_timeout=_TIMEOUT,
            socket_connect_timeout=_TIMEOUT,
            retry=Retry(NoBackoff(), 0),
            **options,
        )
        self._prefix, self._paused_until = prefix, 0.0
        self.problem: str | None = None
        """Why the latest command failed."""

    def get(self, head: Client, version: str) -> bytes | None:
        return cast(bytes | None, self._try(lambda: self._redis.hget(self._key(head.id), f"{version}:{head.revision}")))

    def put(self, head: Client, version: str, sealed: bytes) -> None:
        key, pipeline = self._key(head.id), self._redis.pipeline()
        pipeline.hset(key, f"{version}:{head.revision}", sealed)
        pipeline.expire(key, KEPT_SECONDS)
        self._try(pipeline.execute)

    def erase(self, client: str) -> bool:
        """False if Redis could not be reached."""
        self._paused_until = 0.0
        return self._try(lambda: self._redis.delete(self._key(client))) is not None

    def answers(self) -> bool:
        self._paused_until = 0.0
        return self._try(self._redis.ping) is not None

    def _key(self, client: str) -> str:
        return f"{self._prefix}:client:{digest(client)}"

    def _try(self, command: Callable[[], object]) -> object:
        if time.monotonic() < self._paused_until:
            return None
        try:
            result = command()
        except (redis.RedisError, OSError) as problem:
            self._paused_until, was_working = time.monotonic() + _PAUSE, self.problem is None
            self.problem = type(problem).__name__
            if was_working:
                log.warning("Redis does not answer (%s); client models come from the store", self.problem)
            return None
        self.problem = None
        return result
