"""Wall time of training, evaluating and enrolling, with nothing cached."""

import shutil
import time
from pathlib import Path

from benchmarks.speed.bench import Bench, Figures, wall_ms
from deploy.local.process import run as run_program
from deploy.local.service import LIVEGATE
from livegate import Livegate, weights
from tests import clips

_USUAL_CLIPS = 24


def run(bench: Bench) -> Figures:
    """On generated 320x240 clips, at the usual number and at ten times that."""
    figures: Figures = {}
    for count in (_USUAL_CLIPS, 10 * _USUAL_CLIPS):
        manifest, out = _manifest(bench.folder / f"set-{count}", count), bench.folder / f"out-{count}"
        figures[f"{count}_clips"] = {
            "train_default_s": _seconds("train", manifest, "--out", out / "default"),
            "train_cubes_s": _seconds("train", manifest, "--out", out / "cubes", "--recipe", "cubes"),
            "evaluate_s": _seconds("evaluate", manifest, "--model", "starter", "--out", out / "report"),
        }
    model, clip = bench.folder / f"out-{_USUAL_CLIPS}/default", bench.folder / f"set-{_USUAL_CLIPS}/0.mkv"
    gate = Livegate(model)
    figures["enroll_s"] = _seconds("enroll", "somebody", clip, "--model", model)
    figures["enroll_api_ms"] = wall_ms(lambda: gate.enroll("somebody", clip))
    return figures


def _seconds(*arguments: str | Path) -> float:
    shutil.rmtree(weights.cache_dir() / "features", ignore_errors=True)
    start = time.perf_counter()
    run_program(LIVEGATE, *arguments)
    return time.perf_counter() - start


def _manifest(folder: Path, count: int) -> Path:
    folder.mkdir()
    rows = ["path,label,camera,recording"]
    for number in range(count):
        live = number % 2 == 0
        clips.write(folder / f"{number}.mkv", clips.pictures(live, count + number, 12))
        rows.append(f"{number}.mkv,{'bona_fide' if live else 'attack'},c{number // 2 % 4},r{number}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder / "manifest.csv"
