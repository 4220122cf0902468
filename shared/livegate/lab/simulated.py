"""Simulated training examples from real recordings, cached like those recordings' own descriptors."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from livegate import arrays
from livegate.arrays import Array
from livegate.cues.base import Cue, View
from livegate.errors import RecordError
from livegate.files import write_atomically
from livegate.lab import simulation
from livegate.lab.features import Example, cache_folder, fingerprint, in_parallel
from livegate.lab.pictures import pictures_of
from livegate.lab.samples import Sample
from livegate.lab.simulation import Kind, Shot, Sitter, simulate, simulate_varied
from livegate.models.evidence import Evidence
from livegate.models.recipe import Recipe, SimulationSettings
from livegate.video.box import Box
from livegate.video.detectors import load_detector
from livegate.video.picture import Picture

_FORMAT = 1
_FROM_LIVE: tuple[Kind, ...] = (
    *("unchanged", "print", "screen", "unchanged", "borderless print", "print", "unchanged", "print"),
    *("borderless screen", "unchanged", "borderless print", "screen", "unchanged", "print", "unchanged"),
    "borderless print",
)
_FROM_ATTACK: tuple[Kind, ...] = ("unchanged", "print", "unchanged", "unchanged")
_FEWEST_STILLS, _MOST_STILLS, _MOST_FROM_ONE = 1000, 12_000, 250
_FEWEST_CLIPS, _MOST_CLIPS = 60, 600
_MOST_MOMENTS, _FRAMES_READ = 16, 1800
_SURROUNDINGS, _LARGEST_FACE = 5, 128  # face sides, and pixels; more would only take time


@dataclass(frozen=True)
class _Order:
    sample: Sample
    count: int
    file: Path


def simulated_examples(
    recipe: Recipe, real: Sequence[Example], detector: str = "auto", jobs: int | None = None
) -> list[Example]:
    """Each keeps the camera, subject and recording of its source, so that no split can separate the two.

    Stills teach the single-frame cues. Clips, which teach the others too, are made only where real attacks are few.
    """
    if (settings := recipe.simulation) is None:
        return []
    live, attacks = ([each.sample for each in real if each.sample.live == wanted] for wanted in (True, False))
    make = partial(_examples, recipe, load_detector(detector).name, jobs)
    examples = []
    if live and recipe.features(single_frame=True):
        each = _share(settings.stills, len(live), _FEWEST_STILLS, _MOST_STILLS)
        of_attack = min(each // 4, _MOST_STILLS // 4 // max(1, len(attacks)))
        examples += make(1, [(sample, each) for sample in live] + [(sample, of_attack) for sample in attacks])
    needs_clips = len(recipe.features(single_frame=True)) < len(recipe.cues)
    if live and needs_clips and not has_enough_attacks(settings, real):
        each = _share(3, len(live), _FEWEST_CLIPS, _MOST_CLIPS)
        examples += make(max(2, recipe.least_frames), [(sample, each) for sample in live[: _MOST_CLIPS // each]])
    return examples


def has_enough_attacks(settings: SimulationSettings, real: Sequence[Example]) -> bool:
    """Recordings count, not samples. Photos do not, since they teach no cue that needs a clip."""
    clips = [example.sample for example in real if example.evidence and not example.evidence.photo]
    return len({sample.origin for sample in clips if not sample.live}) >= settings.enough_attacks


def _share(wanted: int, sources: int, fewest: int, most: int) -> int:
    """How many to make of each source: at least three, which is one of each main kind."""
    return max(3, min(max(wanted, fewest // sources), most // sources, _MOST_FROM_ONE))


def _examples(
    recipe: Recipe, detector: str, jobs: int | None, frames: int, wanted: list[tuple[Sample, int]]
) -> list[Example]:
    cues = recipe.features(single_frame=frames == 1)
    sources = [Path(__file__), *sorted(Path(simulation.__file__).parent.glob("*.py"))]
    code = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    folder = cache_folder(cues.values(), code, detector, frames, recipe.seed, recipe.attempt.min_face)
    orders = [_Order(sample, count, folder / f"{fingerprint(sample.path)}-{sample.label}") for sample, count in wanted]
    unfilled = [order for order in orders if len(_cached(order.file)) < order.count]
    for _ in in_parallel(partial(_fill, recipe, detector, frames), unfilled, "simulation", jobs):
        pass
    return [
        _example(order.sample, number, Evidence(found, photo=frames == 1))
        for order in orders
        for number, found in enumerate(_cached(order.file)[: order.count])
        if found
    ]


def _kind(sample: Sample, number: int) -> Kind:
    kinds = _FROM_LIVE if sample.live else _FROM_ATTACK
    return kinds[number % len(kinds)]


def _example(sample: Sample, number: int, evidence: Evidence) -> Example:
    if (kind := _kind(sample, number)) != "unchanged":
        sample = replace(sample, live=False, attack_type=f"simulated {kind}")
    return Example(sample, evidence, simulated=kind)


def _cached(file: Path) -> list[dict[str, Array]]:
    try:
        return arrays.unpack(file.read_bytes(), list[dict[str, Array]], _FORMAT, RecordError)
    except (FileNotFoundError, RecordError):
        return []


def _fill(recipe: Recipe, detector: str, frames: int, order: _Order) -> None:
    """Each one has its own seed, so a larger order adds to a smaller one. Without a face it stays empty."""
    made, cues = _cached(order.file), recipe.features(single_frame=frames == 1)
    shots = list(_shots(order.sample, frames, detector, recipe.attempt.min_face))
    sitters = [Sitter(shot) for shot in shots if order.sample.live and frames == 1]
    for number in range(len(made), order.count):
        if not shots:
            made.append({})
            continue
        rng = np.random.default_rng([recipe.seed, zlib.crc32(shots[0].frames[0].tobytes()), number])
        kind, moment = _kind(order.sample, number), rng.integers(len(shots))
        if sitters:
            shot = simulate_varied(sitters[moment], kind, rng)
        else:
            shot = simulate(shots[moment].frames, shots[moment].face, kind, rng)
        made.append(_described(cues, shot, rng))
    write_atomically(order.file, arrays.pack(made, _FORMAT))


def _shots(sample: Sample, frames: int, detector: str, min_face: int) -> Iterator[Shot]:
    for run in _runs(sample.path, frames):
        faces = load_detector(detector).find(run[0])
        # Of several faces in an attack, the largest may be the person who holds it.
        if faces and faces[0].box.side >= min_face and (sample.live or len(faces) == 1):
            face, (width, height) = faces[0].box, run[0].size
            reach = _SURROUNDINGS * face.side
            view = Box.around(face.centre, min(reach, width), min(reach, height)).moved_inside(width, height)
            scale = min(1.0, _LARGEST_FACE / face.side)
            size = round(view.width * scale), round(view.height * scale)
            inside = face._replace(x=face.x - view.x, y=face.y - view.y).scaled(scale)
            yield Shot([picture.rgb(view, size) for picture in run], inside)


def _runs(path: Path, length: int) -> list[list[Picture]]:
    """Runs of consecutive frames, spread evenly over a recording whose length is not known beforehand."""
    runs: list[list[Picture]] = []
    step = max(length, 8)
    for index, picture in enumerate(islice(pictures_of(path), _FRAMES_READ)):
        if index == len(runs) * step:
            if len(runs) == max(2, _MOST_MOMENTS // length // 2 * 2):
                runs, step = runs[::2], 2 * step
            runs.append([])
        if len(runs[-1]) < length:
            runs[-1].append(picture)
    return [run for run in runs if len(run) == length]


def _described(cues: dict[str, Cue], shot: Shot, rng: np.random.Generator) -> dict[str, Array]:
    """The box is set off a little, as another detector's or the tracker's would be."""
    centre_x, centre_y = (shot.face_centre + rng.normal(0, 0.045 * shot.face_side, 2)).tolist()
    face = Box.around((centre_x, centre_y), *shot.face[2:]).grown(float(np.exp(rng.normal(0, 0.08))))
    views: list[View] = []
    for index, frame in enumerate(shot.frames):
        views.append(View(Picture.from_rgb(frame), face, index, tuple(views[-2:])))
    described = {}
    for name, cue in cues.items():
        observations = [*map(cue.observe, views), cue.observe_last(views[-1]) if len(views) > 1 else None]
        described[name] = cue.describe([cue.digest(each) for each in observations if each is not None])
    return described
