"""A running site, and what is measured on it."""

import json
import os
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from deploy.local.process import wait_for
from deploy.local.service import Service
from deploy.local.stack import Stack

_SETTLING_SECONDS, _WARM_UP_CLAIMS = 3, 3
_PAUSES = 0.15, 0.55  # seconds between an answer and the next claim, so that claims fall anywhere between keyframes


@contextmanager
def gateway_with(stack: Stack, url: str, count: int) -> Iterator[tuple[Service, list[str]]]:
    """Each camera is a connection of its own to the same stream."""
    names = [f"door-{number}" for number in range(count)]
    cameras = json.dumps({name: {"url": url} for name in names})
    gateway = stack.add("gateway", {"gateway": {"cameras": cameras}}).wait_ready()
    try:
        wait_for(lambda: gateway.metric("livegate_camera_up") == count, "the cameras", 120)
        time.sleep(_SETTLING_SECONDS)
        yield gateway, names
    finally:
        stack.remove("gateway", gateway)


def waiting_cost(gateway: Service, seconds: float) -> dict[str, float]:
    """Of the whole process."""
    began, used = time.monotonic(), _cpu_seconds(gateway.pid)
    time.sleep(seconds)
    share = (_cpu_seconds(gateway.pid) - used) / (time.monotonic() - began)
    return {
        "core_percent": round(100 * share, 2),
        "memory_mb": round(gateway.memory("VmRSS") / 2**20),
        "reconnects": gateway.metric("livegate_camera_reconnects_total"),
        "gaps": gateway.metric("livegate_camera_gaps_total"),
    }


def claim_times(stack: Stack, http: httpx.Client, cameras: Sequence[str], count: int) -> dict[str, Any]:
    """One claim after another, timed at the caller. Every answer counts, whatever its verdict."""
    rng, times, outcomes = random.Random(0), [], Counter[str]()
    for number in range(-_WARM_UP_CLAIMS, count):
        if number == 0:
            used = _cpu_of_services(stack)
        time.sleep(rng.uniform(*_PAUSES))
        began = time.perf_counter()
        response = http.post("/v1/claims", json={"camera": rng.choice(cameras), "claimed_id": "badge"})
        if number >= 0:
            times.append(1000 * (time.perf_counter() - began))
            outcomes[response.raise_for_status().json()["reason"] or "judged"] += 1
    p50, p95, most = np.percentile(times, [50, 95, 100]).round().tolist()
    cpu = {name: round(1000 * (now - used[name]) / count) for name, now in _cpu_of_services(stack).items()}
    return {"p50_ms": p50, "p95_ms": p95, "max_ms": most, "outcomes": dict(outcomes), "cpu_ms_a_claim": cpu}


def _cpu_of_services(stack: Stack) -> dict[str, float]:
    return {name: sum(_cpu_seconds(copy.pid) for copy in copies) for name, copies in stack.services.items()}


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
