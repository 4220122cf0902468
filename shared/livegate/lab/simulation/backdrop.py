"""The same person on another day: other clothes, another wall or room, other light.

A few dozen live recordings would otherwise teach that everything unlike their rooms is an attack.
"""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livegate.lab.simulation.pictures import (
    Picture,
    Shot,
    blurred,
    colour_cast,
    grid,
    in_colour,
    log_uniform,
    smooth_field,
    to_bytes,
)

_CUT_OUT_FACE = 32  # pixels across the face while the person is cut out
_NEW_COLOURS, _NEW_BACKDROP, _PLAIN_WALL, _NEW_LIGHT = 0.5, 0.5, 0.45, 0.5  # shares


class Sitter:
    """A still of a live person."""

    def __init__(self, shot: Shot) -> None:
        self.shot = shot

    def varied(self, rng: np.random.Generator) -> Shot:
        shot, picture = self.shot, self.shot.frames[0]
        if rng.random() < _NEW_COLOURS:
            picture = cv2.blendLinear(picture, _recoloured(picture, rng), self._head, 1 - self._head)
        if rng.random() < _NEW_BACKDROP:
            behind = _wall(shot, rng) if rng.random() < _PLAIN_WALL else _furnished(shot, rng)
            picture = cv2.blendLinear(picture, behind, self._person, 1 - self._person)
        if rng.random() < _NEW_LIGHT:
            # A lamp, or exposure that is set for the face: the face is lit apart from the room.
            gain = 1 + (log_uniform(rng, 0.7, 1.8) - 1) * blurred(self._person, 0.04 * shot.face_side)
            picture = to_bytes(picture * in_colour(gain * np.exp(0.12 * smooth_field(rng, shot.size, 4))))
        return Shot([picture], shot.face)

    @cached_property
    def _head(self) -> NDArray[Any]:
        (centre_x, centre_y), side = self.shot.face_centre.tolist(), self.shot.face_side
        x, y = grid(self.shot.size)
        return np.asarray(np.clip(4.6 - 4 * np.hypot((x - centre_x) / 0.6, (y - centre_y) / 0.9) / side, 0, 1))

    @cached_property
    def _person(self) -> NDArray[Any]:
        """How much of each pixel is the person: GrabCut, started from the shape of a head on shoulders."""
        shot = self.shot
        scale = min(1.0, _CUT_OUT_FACE / shot.face_side)
        small = cv2.resize(shot.frames[0], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        (centre_x, centre_y), side = (shot.face_centre * scale).tolist(), shot.face_side * scale
        x, y = grid(small.shape[1::-1])
        x, y = np.abs(x - centre_x) / side, (y - centre_y) / side
        head = np.hypot(x / 0.55, (y + 0.12) / 0.78)
        body = np.minimum(x / np.clip(2.2 * (y - 0.55), 0.25, 1.25), 9) + 9 * (y < 0.4)
        nearest = np.minimum(head, body)
        labels = np.select(
            [nearest < 0.7, nearest < 1, np.minimum(head / 1.5, body / 1.9) < 1],
            [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD],
            cv2.GC_BGD,
        ).astype(np.uint8)
        if 0.05 < (nearest < 1).mean() < 0.95:  # GrabCut needs samples of both
            cv2.setRNGSeed(0)
            cv2.grabCut(small, labels, (0, 0, 1, 1), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
        outline = cv2.resize(blurred((labels & 1).astype(np.float32), 0.9), shot.size)
        return np.asarray(np.clip(3 * outline - 1.2, 0, 1))


def _recoloured(picture: Picture, rng: np.random.Generator) -> Picture:
    tint = log_uniform(rng, 0.6, 1.4) * np.exp(rng.normal(0, 0.15, 3))
    lift = rng.uniform(0, 0.4) * _paint(rng, 0.35) if rng.random() < 0.5 else np.zeros(3)
    mixing = np.eye(3)[rng.permutation(3)] * (tint * (1 - lift / 255))[:, None]
    return np.asarray(cv2.transform(picture, np.c_[mixing, lift]))


def _paint(rng: np.random.Generator, darkest: float) -> NDArray[np.float64]:
    colourful = rng.random() < 0.25
    tint = np.exp(rng.normal(0, 0.3, 3)) if colourful else colour_cast(rng, 0, 0.06)
    return np.asarray((255 * rng.uniform(darkest, 1) * tint).clip(0, 255))


def _wall(shot: Shot, rng: np.random.Generator) -> Picture:
    return to_bytes(in_colour(1 + rng.uniform(0.02, 0.1) * smooth_field(rng, shot.size, 4), _paint(rng, 0.3)))


def _furnished(shot: Shot, rng: np.random.Generator) -> Picture:
    """Doors, windows, shelves and blinds: straight edges behind a face are not those of a print."""
    room, size = _wall(shot, rng), np.array(shot.size)
    lean, corners = rng.normal(0, 0.05), np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    for extent in sorted((log_uniform(rng, 0.15, 3) for _ in range(rng.integers(3, 30))), reverse=True):
        sides = shot.face_side * extent * np.exp(rng.normal(0, 0.6, 2))
        shape = corners * sides @ np.array([[1, rng.normal(0, 0.1)], [lean, 1]]) + rng.random(2) * size
        step, colour = np.eye(2)[rng.integers(2)] * sides * rng.uniform(1.1, 2), _paint(rng, 0.08).tolist()
        for repeat in range(rng.integers(2, 8) if extent < 0.8 and rng.random() < 0.3 else 1):
            cv2.fillConvexPoly(room, (shape + repeat * step).astype(np.int32), colour, cv2.LINE_AA)
    shade = 0.12 * smooth_field(rng, shot.size, 6) + rng.uniform(0, 0.08) * smooth_field(rng, shot.size, 40)
    return blurred(to_bytes(room * in_colour(np.exp(shade))), shot.face_side * log_uniform(rng, 0.005, 0.03))
