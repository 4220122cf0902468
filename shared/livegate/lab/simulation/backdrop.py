"""Make a frame look like a passport photo: the person before a plain wall."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livegate.lab.simulation.pictures import Shot, blurred, colour_cast, grid, in_colour, smooth_field, to_bytes

_CUT_OUT_FACE = 28  # pixels across the face while the person is cut out


def as_portrait(shot: Shot, rng: np.random.Generator) -> Shot:
    """The first frame, held for the length of the shot."""
    paint = rng.uniform(120, 250) * colour_cast(rng, -0.02, 0.04 if rng.random() < 0.8 else 0.4)
    wall = to_bytes(in_colour(1 + 0.04 * smooth_field(rng, shot.size, 4), paint))
    person = _person(shot)
    return Shot([cv2.blendLinear(shot.frames[0], wall, person, 1 - person)] * len(shot.frames), shot.face)


def _person(shot: Shot) -> NDArray[Any]:
    """How much of each pixel is the person: GrabCut, started from the shape of a head on shoulders."""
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
        cv2.grabCut(small, labels, (0, 0, 1, 1), np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK)
    outline = cv2.resize(blurred((labels & 1).astype(np.float32), 0.8), shot.size)
    return np.asarray(np.clip(4 * outline - 1.7, 0, 1))
