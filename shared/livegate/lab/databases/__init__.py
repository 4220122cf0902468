"""Public databases, recognised by the layout in which their makers hand them out."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

from livegate.errors import LivegateError
from livegate.lab.databases.layouts import LAYOUTS
from livegate.lab.samples import Sample
from livegate.progress import tracked
from livegate.video.files import VIDEO_SUFFIXES

log = logging.getLogger(__name__)
_DEEPEST = 6  # folders


@dataclass(frozen=True)
class Database:
    name: str
    samples: list[Sample]


def read_database(root: Path) -> Database | None:
    """None if the folder holds none of them. Archives may each have been unpacked into a folder of their own."""
    files = _files(root)
    names = {path: f"/{root.resolve().name}/{path.relative_to(root).as_posix()}".lower() for path in files}
    matches = {
        layout: found
        for layout in LAYOUTS
        if (found := {path: match for path in files if (match := re.search(layout.pattern, names[path]))})
        and layout.is_telling(list(found.values()))
    }
    if len(matches) > 1:
        raise LivegateError(f"{root} holds {' and '.join(each.name for each in matches)}; name the folder of one")
    for layout, found in matches.items():
        if others := [path for path in files if path not in found and path.suffix.lower() in VIDEO_SUFFIXES]:
            log.warning("%d videos are not used as part of %s, such as %s", len(others), layout.name, others[0])
        from livegate.lab.databases.hdf5 import as_video  # slow to import, and a manifest has no need of it

        return Database(layout.name, [as_video(each) for each in tracked(layout.samples(found), layout.name)])
    return None


def _files(root: Path) -> list[Path]:
    files, visited = [], set()
    for folder, inner, names in os.walk(root, followlinks=True):
        here = Path(folder)
        if (real := here.resolve()) in visited or len(here.relative_to(root).parts) > _DEEPEST:
            inner.clear()
            continue
        visited.add(real)
        inner[:] = sorted(name for name in inner if not name.startswith((".", "__MACOSX")))
        files += [here / name for name in sorted(names) if not name.startswith(".")]
    return files
