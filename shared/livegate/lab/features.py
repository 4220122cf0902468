"""Samples to descriptors, through the stages that serve: on all cores, and cached on disk."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from livegate import arrays, runtime, weights
from livegate.errors import LivegateError, MediaError, RecordError
from livegate.files import write_atomically
from livegate.lab.samples import Sample
from livegate.models.evidence import Evidence
from livegate.models.recipe import Recipe
from livegate.pipeline import messages
from livegate.pipeline.direct import describe
from livegate.pipeline.messages import Encoding
from livegate.progress import tracked
from livegate.reasons import Reason
from livegate.video.detectors import load_detector
from livegate.video.files import frame_files, open_clip

log = logging.getLogger(__name__)
_WORTH_PROCESSES = 48  # jobs; a process takes a second to start
_NAMED = 20

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Example:
    sample: Sample
    evidence: Evidence | None
    """None if the attempt was undecided, for `reason`."""
    reason: Reason | None = None
    video: str | None = None
    simulated: str | None = None
    """What the simulation made of the sample, if this is not the sample itself."""


def extract(
    samples: Sequence[Sample], recipe: Recipe, detector: str = "auto", jobs: int | None = None
) -> list[Example]:
    """One attempt a sample. Raises MediaError naming the samples that cannot be read, once the rest are cached."""
    detector = load_detector(detector).name
    settings = {name: cue.model_dump(mode="json") for name, cue in recipe.features().items()}
    folder = cache_folder(settings, recipe.attempt.model_dump(), detector)
    files = [folder / fingerprint(sample.path) for sample in samples]
    missing = {file: sample.path for file, sample in zip(files, samples, strict=True) if _cached(file) is None}
    work = partial(_describe_into, recipe, detector)
    refuse_unreadable([f"{path}: no such file" for path in missing.values() if not path.exists()])
    refuse_unreadable([failure for failure in in_parallel(work, list(missing.items()), "features", jobs) if failure])
    examples = []
    for sample, file in zip(samples, files, strict=True):
        if (found := _cached(file)) is None:
            raise LivegateError(f"the feature cache {folder} was changed while it was in use")
        examples.append(Example(sample, found.evidence, found.ending.reason, found.ending.video))
    return examples


def refuse_unreadable(failures: Sequence[str]) -> None:
    if failures:
        more = f"\n... and {len(failures) - _NAMED} more" * (len(failures) > _NAMED)
        raise MediaError("these samples cannot be read:\n" + "\n".join(failures[:_NAMED]) + more)


def in_parallel(work: Callable[[Job], Result], todo: list[Job], what: str, jobs: int | None = None) -> Iterator[Result]:
    """In order. joblib's processes, unlike multiprocessing's, do not run the caller's script again."""
    import joblib

    jobs = jobs or int(joblib.cpu_count())
    if jobs == 1 or len(todo) < _WORTH_PROCESSES:
        return iter(tracked(map(work, todo), what, len(todo)))
    pool = joblib.Parallel(jobs, return_as="generator")
    return iter(tracked(pool(joblib.delayed(_on_one_thread)(work, job) for job in todo), what, len(todo)))


def cache_folder(*settings: object) -> Path:
    """For results that depend on these settings, and on the code that computes descriptors."""
    name = hashlib.sha256(json.dumps([_code_fingerprint(), *settings], sort_keys=True).encode()).hexdigest()[:24]
    root = weights.cache_dir() / "features"
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    return root / name


def fingerprint(path: Path) -> str:
    """Changes when the file does."""
    try:
        stats = [each.stat() for each in (frame_files(path) if path.is_dir() else [path])]
    except OSError:
        stats = []
    facts = [os.fspath(path.resolve()), [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


@cache
def _code_fingerprint() -> str:
    library = Path(messages.__file__).parents[1]
    sources = sorted([*library.glob("video/*.py"), *library.glob("cues/*.py"), library / "pipeline/examination.py"])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def _limit_threads() -> None:
    runtime.configure(threads=1)


def _on_one_thread(work: Callable[[Job], Result], job: Job) -> Result:
    _limit_threads()
    return work(job)


def _cached(file: Path) -> Encoding | None:
    try:
        return arrays.unpack(file.read_bytes(), Encoding, messages.FORMAT, RecordError)
    except (FileNotFoundError, RecordError):
        return None


def _describe_into(recipe: Recipe, detector: str, job: tuple[Path, Path]) -> str | None:
    file, path = job
    try:
        with open_clip(path) as clip:
            encoding = describe(clip.packets, recipe, load_detector(detector), clip.photo)
    except MediaError as problem:
        return f"{path}: {problem}"
    write_atomically(file, arrays.pack(encoding, messages.FORMAT))
    return None
