"""The workers' resident memory after each of ten minutes of steady load."""

from collections import Counter

from benchmarks.speed.bench import Bench, Figures
from benchmarks.speed.load import Load
from deploy.local.stack import WORKERS, Stack

_MINUTES, _RATE = 10, 5  # attempts a second


def run(bench: Bench) -> Figures:
    memory: dict[str, list[int]] = {name: [] for name in WORKERS}
    outcomes: Counter[str] = Counter()
    with Stack(bench.folder / "soak") as stack:
        doors = Load(stack.transport, bench.door_clips(), stack.settings.timing.freshness, cameras=200)
        for _ in range(_MINUTES):
            outcomes += doors.paced(60 * _RATE, _RATE).verdicts
            for name, readings in memory.items():
                readings.append(round(stack.services[name][0].memory("VmRSS") / 1e6))
    return {"outcomes": outcomes, "mb": memory}
