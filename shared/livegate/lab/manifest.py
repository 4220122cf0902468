"""Reading a manifest."""

import csv
from pathlib import Path

from livegate.lab.samples import Sample


def read_samples(path: Path) -> list[Sample]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [
            Sample(path.parent / row.pop("path"), row.pop("label") == "bona_fide", **row)
            for row in csv.DictReader(file)
        ]
