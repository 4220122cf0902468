"""Each database's file names, and the splits of its protocol. Patterns see a path in lower case."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from re import Match

from livegate.lab.samples import Sample

Found = dict[Path, Match[str]]
REPLAY, CASIA, UVAD, MASKS, NUAA = "Replay-Attack", "CASIA-FASD", "UVAD", "3DMAD", "NUAA"
_DEV_EVERY = 5  # the first paper sets a fifth of the training data aside where there is no dev split
_UVAD_TRAIN, _UVAD_TEST = ("sony", "kodak", "olympus"), ("nikon", "canon", "panasonic")


@dataclass(frozen=True)
class Layout:
    name: str
    pattern: str
    samples: Callable[[Found], list[Sample]]
    is_telling: Callable[[list[Match[str]]], bool] = bool
    """For names that somebody's own folders might have too."""


def _replay(found: Found) -> list[Sample]:
    samples = []
    for path, match in found.items():
        split = {"devel": "dev"}.get(match["split"], match["split"])
        kind = "print" if match["shown"] == "print" else {"photo": "digital", "video": "video"}.get(match["medium"], "")
        split = "enrol" if match["purpose"] == "enroll" else split
        name = f"replay/{match['support'] or ''}{path.stem}"
        samples.append(Sample(path, not kind, kind, f"replay-{match['client']}", "replay", match["light"], name, split))
    return samples


def _casia(found: Found) -> list[Sample]:
    """Both releases count their subjects from 1. The dev split keeps its subjects to itself."""
    samples = []
    for path, match in found.items():
        release, subject, number = match["release"], int(match["subject"]), int(match["high"] or match["number"])
        quality = "high" if match["high"] else "normal" if number % 2 else "low"
        kind = ("", "warped", "cut", "video")[number - 1 if match["high"] else (number - 1) // 2]
        split = "dev" if release == "train" and not subject % _DEV_EVERY else release
        person = f"casia-{release}-{subject:02}"
        samples.append(Sample(path, not kind, kind, person, quality, "", f"{person}/{path.stem}", split))
    return samples


def _uvad(found: Found) -> list[Sample]:
    samples, counts = [], Counter[tuple[str, bool]]()
    for path, match in found.items():
        camera, live = _uvad_camera(match), match["label"] == "real"
        counts[camera, live] += 1
        split = "test" if camera in _UVAD_TEST else "train" if counts[camera, live] % _DEV_EVERY else "dev"
        samples.append(Sample(path, live, "" if live else "video", "", camera, "", f"uvad{match[0]}"[-200:], split))
    return samples


def _uvad_camera(match: Match[str]) -> str:
    return match["camera"].replace("kodac", "kodak")


def _masks(found: Found) -> list[Sample]:
    """As the first paper's code: session 2 is live and 3 is masks. Session 1, which it leaves out, enrols."""
    samples = {}  # where a recording is there in both forms, the video wins
    for path, match in sorted(found.items(), key=lambda item: item[0].suffix.lower() == ".avi"):
        subject, session = int(match["subject"]), int(match["session"])
        split = "enrol" if session == 1 else "train" if subject <= 7 else "dev" if subject <= 12 else "test"
        name, kind = f"3dmad/{match['name']}", "mask" if session == 3 else ""
        samples[name] = Sample(path, not kind, kind, f"3dmad-{subject:02}", "kinect", str(session), name, split)
    return list(samples.values())


def _nuaa(found: Found) -> list[Sample]:
    """Its makers train on sessions 1 and 2, and test on session 3."""
    samples = []
    for path, match in found.items():
        live, session = match["label"] == "client", int(match["session"])
        subject, name = f"nuaa-{match['subject']}", f"nuaa/{match['label']}/{match['series']}"
        split = "test" if session == 3 else "train"
        samples.append(Sample(path, live, "" if live else "print", subject, "nuaa", str(session), name, split))
    return samples


LAYOUTS = (
    Layout(
        REPLAY,
        r"/(?P<split>train|devel|test)/(real/|enroll/|attack/(?P<support>fixed/|hand/))?"
        r"(attack_(?P<shown>print|mobile|highdef)_)?client(?P<client>\d+)_session\d+_"
        r"(?(shown)[a-z]+_(?P<medium>photo|video)|webcam_(?P<purpose>authenticate|enroll))"
        r"_(?P<light>adverse|controlled)(_\d+)?\.mov$",
        _replay,
    ),
    Layout(
        CASIA, r"/(?P<release>train|test)_release/(?P<subject>\d+)/(hr_(?P<high>[1-4])|(?P<number>[1-8]))\.avi$", _casia
    ),
    Layout(
        UVAD,
        r"/(?P<label>real|attack)/(?P<camera>sony|koda[ck]|olympus|nikon|canon|panasonic)/.+\.(mov|mp4)$",
        _uvad,
        lambda matches: set(map(_uvad_camera, matches)) == {*_UVAD_TRAIN, *_UVAD_TEST},
    ),
    Layout(MASKS, r"/(?P<name>(?P<subject>0[1-9]|1[0-7])_(?P<session>0[1-3])_0[1-5])(_c\.avi|\.hdf5)$", _masks),
    Layout(
        NUAA,
        r"/(?P<label>client|imposter)raw/\d{4}/(?P<series>(?P<subject>\d{4})_\d\d_\d\d_(?P<session>\d\d))_\d+\.jpg$",
        _nuaa,
    ),
)
