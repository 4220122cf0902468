"""How to reach Kafka and Redis, and where to serve metrics."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from livegate.validation import Section


class KafkaSettings(Section):
    servers: str = Field("localhost:9092", description="Bootstrap servers, separated by commas.")
    prefix: str = Field("livegate", pattern=r"^[\w.-]{1,100}$", description="Starts each topic's and group's name.")
    shadow: str | None = Field(
        None, pattern=r"^[\w-]{1,50}$", description="Run as this shadow: the same frames, own groups and outputs."
    )
    create_topics: bool = Field(True, description="Create the topics that are missing.")
    partitions: int = Field(12, ge=1, le=10_000, description="For new topics; the most copies a worker can have.")
    replication: int | None = Field(None, ge=1, description="For new topics; the broker's default if unset.")
    security: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    username: str | None = None
    password: SecretStr | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    @model_validator(mode="after")
    def _security_matches_credentials(self) -> Self:
        if {self.security.startswith("SASL")} != {bool(self.username), bool(self.password)}:
            raise ValueError("username and password go with security SASL_SSL or SASL_PLAINTEXT, and only with those")
        if (self.ca_file or self.cert_file) and not self.security.endswith("SSL"):
            raise ValueError("certificates need security SSL or SASL_SSL")
        return self


class RedisSettings(Section):
    url: SecretStr = Field(SecretStr("redis://localhost:6379"), description="rediss:// for TLS.")
    password: SecretStr | None = None
    ca_file: Path | None = None

    @model_validator(mode="after")
    def _scheme_is_known(self) -> Self:
        schemes = ("rediss://",) if self.ca_file else ("redis://", "rediss://", "unix://")
        if not self.url.get_secret_value().startswith(schemes):
            raise ValueError(f"url must start with {' or '.join(schemes)}")
        return self


class MetricsSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(0, ge=0, le=65535, description="Serves /metrics, /healthz and /readyz; 0 takes a free port.")
