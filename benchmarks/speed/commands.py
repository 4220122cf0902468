"""Wall time of whole commands, and of an upload over HTTP."""

import os
import secrets
import sys
from pathlib import Path

import httpx

from benchmarks.speed.bench import SIZES, Bench, Figures, label, wall_ms
from deploy.local.process import HOST, free_port
from deploy.local.process import run as run_program
from deploy.local.service import LIVEGATE, Service, as_variables
from livegate import Livegate


def run(bench: Bench) -> Figures:
    clip = bench.door_clips()[0]
    return {
        "python_start_s": wall_ms(lambda: run_program(sys.executable, "-c", "pass")) / 1000,
        "help_s": wall_ms(lambda: run_program(LIVEGATE, "--help")) / 1000,
        "check_s": wall_ms(lambda: run_program(LIVEGATE, "check", clip)) / 1000,
        "upload": _uploads(bench),
    }


def _uploads(bench: Bench) -> Figures:
    token, port, gate = secrets.token_hex(), free_port(), Livegate("starter")
    environment = os.environ | as_variables({"token": token, "bridge": {"port": port}})
    with (
        Service(["serve"], bench.folder / "serve.log", environment),
        httpx.Client(
            base_url=f"http://{HOST}:{port}", headers={"Authorization": f"Bearer {token}"}, timeout=60
        ) as http,
    ):

        def both(path: Path) -> Figures:
            files = {"file": path.read_bytes()}
            return {
                "http_ms": wall_ms(lambda: http.post("/v1/checks", files=files).raise_for_status()),
                "api_ms": wall_ms(lambda: gate.check(path)),
            }

        return {label(size): both(bench.generated(size, "h264")) for size in (SIZES[0], SIZES[-1])}
