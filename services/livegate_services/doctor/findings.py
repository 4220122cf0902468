"""What the doctor says."""

from typing import Literal, NamedTuple

Level = Literal["ok", "note", "warning", "problem"]


class Finding(NamedTuple):
    subject: str
    level: Level
    """With a problem, some or all attempts cannot be judged."""
    text: str
