"""Local binary patterns on three orthogonal planes (Chingovska and Anjos, 2015): 177 values a frame."""

import numpy as np

from livegate.arrays import Array, Floats
from livegate.cues.base import Cue, View
from livegate.cues.lbp import FACE_SIDE, histogram, normalised_face


class LbpTop(Cue):
    @property
    def least_frames(self) -> int:
        return 3

    def observe(self, view: View) -> Array | None:
        if len(view.previous) < 2:
            return None
        middle = view.previous[-1].face
        return np.stack([normalised_face(each.picture, middle) for each in (*view.previous, view)])

    def digest(self, observation: Array) -> Array:
        volume = observation.reshape(3, FACE_SIDE, FACE_SIDE)
        xy, xt, yt = volume[1:2], volume.transpose(1, 0, 2)[1:-1], volume.transpose(2, 0, 1)[1:-1]
        return np.concatenate([histogram(planes) for planes in (xy, xt, yt)])

    def describe(self, digests: list[Array]) -> Floats:
        return np.stack(digests)


CUE = LbpTop
