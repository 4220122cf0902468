"""python -m benchmarks.doors [--model DIR] [--claims N] [--cameras N]. The last line is JSON."""

import json
import os
import secrets
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import httpx

from benchmarks.doors.cameras import write_stream
from benchmarks.doors.site import claim_times, gateway_with, waiting_cost
from deploy.local.process import HOST, free_port
from deploy.local.stack import WORKERS, Stack
from tests.gateway.peers import MediaMtx, Publisher

_MOST_P95_MS, _MOST_CORE_PERCENT = 400, 2
_WAITING_CAMERAS = 4  # one alone costs too little to count in clock ticks


@click.command()
@click.option("--model", type=click.Path(exists=True, resolve_path=True), help="[default: the starter model]")
@click.option("--claims", type=click.IntRange(1), default=100, show_default=True)
@click.option("--cameras", type=click.IntRange(1, 1000), default=200, show_default=True, help="Of the large gateway.")
@click.option("--seconds", type=click.IntRange(1), default=20, show_default=True, help="Of each CPU measurement.")
def main(model: str | None, claims: int, cameras: int, seconds: int) -> None:
    """Time claims, and measure a waiting 1080p camera and a gateway with many. Exits 1 on a missed target."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    figures: dict[str, Any] = {"footage": "generated", "cores": os.cpu_count()}

    def note(name: str, values: dict[str, Any]) -> None:
        figures[name] = values
        click.echo(f"{name}: {values}")

    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="livegate-doors-")))
        small = write_stream(folder / "small.mkv", (640, 480), 1_000_000)
        large = write_stream(folder / "large.mkv", (1920, 1080), 4_000_000)
        port, token = free_port(), secrets.token_hex(16)
        settings = {"model": model, "token": token, "bridge": {"port": port}}
        stack = running.enter_context(Stack(folder, dict.fromkeys((*WORKERS, "bridge"), 1), settings))
        server = running.enter_context(MediaMtx(folder))
        login = {"Authorization": f"Bearer {token}"}
        http = running.enter_context(httpx.Client(base_url=f"http://{HOST}:{port}", headers=login, trust_env=False))

        with gateway_with(stack, "", 0) as (gateway, _):
            note("no_camera", idle := waiting_cost(gateway, seconds))
        with Publisher(large, url := server.url("large")), gateway_with(stack, url, _WAITING_CAMERAS) as (gateway, _):
            cost = waiting_cost(gateway, seconds)
            each = round((cost["core_percent"] - idle["core_percent"]) / _WAITING_CAMERAS, 2)
            note("waiting_1080p_4mbit", {"cameras": _WAITING_CAMERAS, **cost, "core_percent_each": each})
        with Publisher(small, url := server.url("small")):
            with gateway_with(stack, url, 1) as (_, names):
                note("claims_480p_1mbit", alone := claim_times(stack, http, names, claims))
            with gateway_with(stack, url, cameras) as (gateway, names):
                cost = waiting_cost(gateway, seconds)
                note("many_480p_1mbit", {"cameras": cameras, **cost, **claim_times(stack, http, names, claims)})
    figures["load_average"] = round(os.getloadavg()[0], 1)
    judged = alone["outcomes"].get("judged", 0) >= 0.95 * claims  # a refusal is quick, and would flatter the times
    figures["targets_met"] = judged and alone["p95_ms"] <= _MOST_P95_MS and each < _MOST_CORE_PERCENT
    click.echo(json.dumps(figures))
    sys.exit(not figures["targets_met"])


if __name__ == "__main__":
    main()
