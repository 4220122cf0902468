"""One labelled recording of a data set."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sample:
    """Text that a data set does not give is empty."""

    path: Path
    live: bool
    attack_type: str = ""
    subject: str = ""
    camera: str = ""
    session: str = ""
    recording: str = ""
    """Samples of one recording are near copies, and are never split up."""
    split: str = ""
    """`train`, `dev`, `test` or `enrol`."""

    @property
    def origin(self) -> str:
        return self.recording or str(self.path)

    @property
    def label(self) -> str:
        return "bona_fide" if self.live else "attack"
