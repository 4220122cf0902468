"""Simulated prints and screens from live footage, and what cameras do to live faces and attacks alike."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from livegate.lab.simulation.camera import film
from livegate.lab.simulation.media import Print, Screen
from livegate.lab.simulation.pictures import Picture, Rectangle, Shot
from livegate.lab.simulation.staging import hold_up

__all__ = ["Kind", "Shot", "simulate"]

Kind = Literal["unchanged", "print", "screen", "borderless print", "borderless screen"]
_MEDIA = {"print": Print, "screen": Screen}


def simulate(frames: Sequence[Picture], face: Rectangle, kind: Kind, rng: np.random.Generator) -> Shot:
    """RGB frames, with the first one's face box, as another camera would see them or a print or screen of them.

    Every kind ends in the same camera, so resampling, blur, noise and compression say nothing about the class.
    """
    shot = Shot(list(frames), face)
    if kind != "unchanged":
        medium = _MEDIA[kind.removeprefix("borderless ")](shot, rng, fills_view=kind.startswith("borderless"))
        shot = hold_up(shot, medium, rng)
    return film(shot, rng)
