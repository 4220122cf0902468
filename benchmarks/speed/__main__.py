"""python -m benchmarks.speed [PART...] [--footage DIR] [--peer FILE]"""

import json
import os
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from livegate import runtime, weights

PARTS = ("kernels", "library", "commands", "fleet", "scaling", "clients", "lab")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "soak"]))
@click.option("--footage", type=click.Path(exists=True, path_type=Path), help="Real clips, in place of generated ones.")
@click.option("--peer", type=click.Path(exists=True, path_type=Path), help="The peer's script; needs --footage.")
def main(parts: tuple[str, ...], footage: Path | None, peer: Path | None) -> None:
    """Time each PART, or all but `soak`. The last line is JSON."""
    if peer and not footage:
        raise click.UsageError("--peer needs --footage, which holds its weights")
    runtime.configure()
    from benchmarks.speed.bench import Bench

    if footage:
        os.environ.setdefault("LIVEGATE_WEIGHTS", str(footage.resolve() / "weights"))
    figures: dict[str, Any] = {"cores": os.cpu_count(), "door_clips": "real" if footage else "generated"}
    with tempfile.TemporaryDirectory(prefix="livegate-bench-") as name:
        bench = Bench(Path(name), footage, peer)
        _isolate(bench.folder)
        for part in parts or PARTS:
            start = time.monotonic()
            figures[part] = _rounded(import_module(f"benchmarks.speed.{part}").run(bench))
            print(f"{part} ({time.monotonic() - start:.0f} s):", json.dumps(figures[part], indent=1), file=sys.stderr)
    if (peer_ms := figures.get("library", {}).get("peer_cpu_ms")) and "fleet" in figures:
        loads = ("flat_out", "half_capacity", "half_capacity_at_random")
        figures["cpu_over_peer"] = _rounded({load: figures["fleet"][load]["cpu_ms"] / peer_ms for load in loads})
    print(json.dumps(figures))


def _isolate(folder: Path) -> None:
    """From the user's settings, store and cached features; the weights and the network's graph stay at hand."""
    (folder / "livegate.toml").touch()
    (folder / "cache").mkdir()
    for name in ("weights", "graphs"):
        (weights.cache_dir() / name).mkdir(parents=True, exist_ok=True)
        (folder / "cache" / name).symlink_to(weights.cache_dir().resolve() / name)
    for variable, name in (("CONFIG", "livegate.toml"), ("STORE", "store"), ("CACHE", "cache")):
        os.environ[f"LIVEGATE_{variable}"] = str(folder / name)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    return float(f"{value:.3g}") if isinstance(value, float) else value


if __name__ == "__main__":
    main()
