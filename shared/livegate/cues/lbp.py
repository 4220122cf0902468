"""Local binary patterns of the face (Chingovska and Anjos, 2015): 59 values a frame."""

import math
from typing import ClassVar

import cv2
import numpy as np

from livegate.arrays import Array, Floats, Pixels
from livegate.compiled import kernel
from livegate.cues.base import Cue, View
from livegate.video.box import Box
from livegate.video.picture import Picture

FACE_SIDE = 64
BINS = 59

# Bilinear weights of a neighbour on the diagonal, 0.7071 pixels each way
_CORNER, _BESIDE = np.float32(0.5), np.float32(math.sqrt(0.5) - 0.5)
_TOLERANCE = np.float32(-1e-4)


def _uniform_bins() -> Pixels:
    """The 58 patterns with at most two changes round the circle get a bin each, and the rest share the last."""
    uniform = np.array([(code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2 for code in range(256)])
    return np.where(uniform, np.cumsum(uniform) - 1, BINS - 1).astype(np.uint8)


_BIN_OF = _uniform_bins()


def normalised_face(picture: Picture, face: Box) -> Pixels:
    """Grey, bilinear with the corners aligned and no smoothing, as the paper's authors resize."""
    grey = picture.grey(face)
    steps = [(side - 1) / (FACE_SIDE - 1) for side in grey.shape]
    transform = np.array([[steps[1], 0, 0], [0, steps[0], 0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(grey, transform, (FACE_SIDE, FACE_SIDE), None, flags, cv2.BORDER_REPLICATE))


def histogram(planes: Pixels) -> Floats:
    """Of the interior pixels of (plane, row, column), summing to 1."""
    codes = _patterns(planes.astype(np.float32, order="C"))
    return (np.bincount(_BIN_OF, np.bincount(codes.ravel(), minlength=256), BINS) / codes.size).astype(np.float32)


@kernel
def _patterns(planes: Floats) -> Pixels:
    count, height, width = planes.shape
    codes = np.empty((count, height - 2, width - 2), np.uint8)
    for plane, y in np.ndindex(count, height - 2):
        above, row, below, target = planes[plane, y], planes[plane, y + 1], planes[plane, y + 2], codes[plane, y]
        for x in range(width - 2):
            centre = row[x + 1]
            east, north, west, south = (
                row[x + 2] - centre,
                above[x + 1] - centre,
                row[x] - centre,
                below[x + 1] - centre,
            )
            target[x] = (
                (east >= 0)
                | (_CORNER * (above[x + 2] - centre) + _BESIDE * (east + north) >= _TOLERANCE) << 1
                | (north >= 0) << 2
                | (_CORNER * (above[x] - centre) + _BESIDE * (north + west) >= _TOLERANCE) << 3
                | (west >= 0) << 4
                | (_CORNER * (below[x] - centre) + _BESIDE * (west + south) >= _TOLERANCE) << 5
                | (south >= 0) << 6
                | (_CORNER * (below[x + 2] - centre) + _BESIDE * (south + east) >= _TOLERANCE) << 7
            )
    return codes


class Lbp(Cue):
    single_frame: ClassVar[bool] = True

    def observe(self, view: View) -> Array | None:
        return normalised_face(view.picture, view.face)

    def digest(self, observation: Array) -> Array:
        return histogram(observation.reshape(1, FACE_SIDE, FACE_SIDE))

    def describe(self, digests: list[Array]) -> Floats:
        return np.stack(digests)


CUE = Lbp
