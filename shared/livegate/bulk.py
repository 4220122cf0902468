"""Enrolling many clients. Those whose recordings have not changed since they were enrolled are passed over."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from livegate.api import Livegate
from livegate.errors import EnrolmentError, LivegateError, ModelError
from livegate.lab.features import fingerprint
from livegate.lab.manifest import read_samples, visible
from livegate.progress import tracked
from livegate.validation import checked_id
from livegate.video.files import PHOTO_SUFFIXES, VIDEO_SUFFIXES

Outcome = Literal["enrolled", "unchanged"] | EnrolmentError


def enroll_all(gate: Livegate, source: Path, camera: str | None = None) -> Iterator[tuple[str, Outcome]]:
    """`source` has a subfolder for each client, or is a manifest whose live rows have a `subject`."""
    recordings = _from_folders(source) if source.is_dir() else _from_manifest(source)
    if not recordings:
        raise LivegateError(f"{source} has no clients: it needs a subfolder for each, or live rows with a subject")
    features = [cue.model_dump_json() for cue in gate.model.recipe.features().values()]
    for client, files in tracked(recordings.items(), "clients"):
        mark = hashlib.sha256("\n".join(features + [fingerprint(file) for file in files]).encode()).hexdigest()
        outcome: Outcome = "unchanged"
        try:
            if _enrolled_from(gate, checked_id(client, "the client id", EnrolmentError)) != mark:
                gate.enroll(client, files, camera, mark)
                outcome = "enrolled"
        except EnrolmentError as problem:
            outcome = problem
        yield client, outcome


def _enrolled_from(gate: Livegate, client: str) -> str | None:
    with suppress(ModelError):  # a damaged enrolment is made again
        return head.source if (head := gate.store.clients.get(client)) else None
    return None


def _from_folders(root: Path) -> dict[str, list[Path]]:
    suffixes = PHOTO_SUFFIXES + VIDEO_SUFFIXES
    return {
        folder.name: [path for path in visible(folder) if path.is_dir() or path.suffix.lower() in suffixes]
        for folder in visible(root)
        if folder.is_dir()
    }


def _from_manifest(path: Path) -> dict[str, list[Path]]:
    samples = [sample for sample in read_samples(path) if sample.live]
    recordings = defaultdict(list)
    for sample in [sample for sample in samples if sample.split == "enrol"] or samples:
        if not sample.subject:
            raise LivegateError(f"{path}: {sample.path.name} has no subject to enrol it as")
        recordings[sample.subject].append(sample.path)
    return recordings
