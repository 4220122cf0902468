"""python -m benchmarks.chaos [--overload]. The last line printed is JSON; the exit status is 1 if a promise broke."""

import json
import shutil
import signal
import sys
from pathlib import Path

import click

from livegate import runtime

runtime.configure()  # before NumPy starts its threads

_TAKEOVER_SECONDS = 10
_FOLDER = Path("out/chaos")


@click.command()
@click.option("--attempts", default=2000, show_default=True, help="At least this many.")
@click.option("--rate", default=10.0, show_default=True, help="Attempts a second.")
@click.option("--seed", default=0, show_default=True)
@click.option("--brokers", type=click.IntRange(1, 5), default=1, show_default=True, help="3 tests Kafka's failover.")
@click.option("--short", is_flag=True, help="Each sort of fault once.")
@click.option("--overload", is_flag=True, help="No faults, but three times the attempts that the workers can judge.")
def main(attempts: int, rate: float, seed: int, brokers: int, short: bool, overload: bool) -> None:
    """Send generated attempts through real Kafka and Redis while things go wrong. The logs stay in out/chaos."""
    from benchmarks.chaos.audit import FAILURES
    from benchmarks.chaos.overload import run_overload
    from benchmarks.chaos.run import run_faults
    from benchmarks.chaos.scenes import train_model
    from deploy.local.stack import Stack
    from livegate import Livegate

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    shutil.rmtree(_FOLDER, ignore_errors=True)
    model = train_model(_FOLDER / "training")
    if overload:
        stack = Stack(_FOLDER)
        Livegate(settings=stack.settings).publish(model, promote=True)
        with stack:
            report = run_overload(stack, 10 if short else 30)
        failed = bool(report["broken"])
    else:
        report = run_faults(_FOLDER, model, attempts, rate, seed, short, brokers)
        failed = any(report[name] for name in FAILURES) or report["takeover_seconds"] > _TAKEOVER_SECONDS
    for data in _FOLDER.glob("*/kafka-data"):
        shutil.rmtree(data)
    print(json.dumps(report))
    sys.exit(1 if failed else 0)


main()
