"""Simulated prints and screens from live footage, and what cameras do to live faces and attacks alike."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from livegate.lab.simulation.backdrop import Sitter
from livegate.lab.simulation.camera import film
from livegate.lab.simulation.media import Print, Screen
from livegate.lab.simulation.pictures import Picture, Rectangle, Shot
from livegate.lab.simulation.staging import hold_up

__all__ = ["Kind", "Shot", "Sitter", "simulate", "simulate_varied"]

Kind = Literal["unchanged", "print", "screen", "borderless print", "borderless screen"]
_MEDIA = {"print": Print, "screen": Screen}


def simulate(frames: Sequence[Picture], face: Rectangle, kind: Kind, rng: np.random.Generator) -> Shot:
    """RGB frames, with the first one's face box, as another camera would see them or a print or screen of them.

    Every kind ends in the same camera, so resampling, blur, noise and compression say nothing about the class.
    """
    shot = Shot(list(frames), face)
    return _filmed(shot, shot, kind, rng)


def simulate_varied(sitter: Sitter, kind: Kind, rng: np.random.Generator) -> Shot:
    """The same for a still of a live person, whose clothes, room and light change in every kind alike."""
    shot = sitter.varied(rng)
    return _filmed(shot, sitter.varied(rng) if kind in _MEDIA else shot, kind, rng)


def _filmed(shot: Shot, room: Shot, kind: Kind, rng: np.random.Generator) -> Shot:
    if kind != "unchanged":
        medium = _MEDIA[kind.removeprefix("borderless ")](shot, rng, fills_view=kind.startswith("borderless"))
        shot = hold_up(room, medium, rng)
    return film(shot, rng)
