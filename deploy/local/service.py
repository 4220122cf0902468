"""One copy of a Livegate service, and what it says about itself."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel, SecretStr

from deploy.local.process import HOST, Process, free_port

LIVEGATE = Path(sys.executable).with_name("livegate")
_http = httpx.Client(timeout=20, trust_env=False)


def as_variables(settings: Mapping[str, Any] | BaseModel, prefix: str = "LIVEGATE_") -> dict[str, str]:
    """Nested settings as the environment variables that give them."""
    variables: dict[str, str] = {}
    for key, value in dict(settings).items():
        name = f"{prefix}{key.upper()}"
        if isinstance(value, Mapping | BaseModel):
            variables |= as_variables(value, f"{name}__")
        elif isinstance(value, SecretStr):
            variables[name] = value.get_secret_value()
        elif value is not None:
            variables[name] = str(value) if isinstance(value, str | Path) else json.dumps(value)
    return variables


class Service(Process):
    """`port` is that of its metrics and health checks."""

    def __init__(self, arguments: Sequence[str], log: Path, environment: Mapping[str, str]) -> None:
        port = free_port()
        metrics = as_variables({"metrics": {"host": HOST, "port": port}})
        super().__init__([LIVEGATE, *arguments], log, port, {**environment, **metrics})
        self.folder = Path.cwd()

    def get(self, path: str) -> httpx.Response:
        return _http.get(f"http://{HOST}:{self.port}{path}")

    def ready(self) -> bool:
        try:
            return self.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def samples(self, name: str, **labels: str) -> list[Any]:
        families = text_string_to_metric_families(self.get("/metrics").text)
        found = [sample for family in families for sample in family.samples if sample.name == name]
        return [sample for sample in found if labels.items() <= sample.labels.items()]

    def metric(self, name: str, **labels: str) -> float:
        """The sum of a metric's samples that have these labels."""
        return float(sum(sample.value for sample in self.samples(name, **labels)))
