"""What frozen DINOv2-small makes of the face and its surroundings."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from livegate.arrays import Array, Pixels
from livegate.cues.base import View
from livegate.cues.crops import CropCue
from livegate.cues.dinov2 import BLOCKS, LARGEST_SIZE, PATCH, Dinov2
from livegate.validation import Section
from livegate.video.box import Box

_MOST_SQUEEZE = 4 / 3  # the edges of a print that is held close lie beyond the frame's middle square


class Crop(Section):
    context: float = Field(4.0, ge=0.5, le=8, description="The crop's side over the face's.")
    size: int = Field(168, ge=PATCH, le=LARGEST_SIZE, multiple_of=PATCH, description="Pixels given to the network.")
    taps: tuple[int, ...] = Field((10, 12), min_length=1, description="The blocks whose outputs are kept.")

    @model_validator(mode="after")
    def _taps_rise(self) -> Self:
        if list(self.taps) != sorted(set(self.taps) & set(range(1, BLOCKS + 1))):
            raise ValueError(f"taps must be rising block numbers from 1 to {BLOCKS}")
        return self

    def cut(self, view: View) -> Pixels:
        """Moved into the picture, never padded: padding would look like the edge of a print."""
        width, height = (min(self.context * view.face.side, side) for side in view.picture.size)
        box = Box.around(view.face.centre, min(width, _MOST_SQUEEZE * height), min(height, _MOST_SQUEEZE * width))
        return view.picture.rgb_planes(box.moved_inside(*view.picture.size), (self.size, self.size))


class Backbone(CropCue):
    crops: tuple[Crop, ...] = Field((Crop(),), min_length=1, max_length=8)
    int8: bool = Field(True, description="Eight-bit weights on a CPU.")

    def crop(self, view: View) -> Pixels:
        return np.concatenate([crop.cut(view).ravel() for crop in self.crops])

    def digest(self, observation: Array) -> Array:
        pieces = np.split(observation, np.cumsum([3 * crop.size**2 for crop in self.crops[:-1]], dtype=int))
        return np.concatenate(
            [
                Dinov2(crop.size, crop.taps, self.int8).embed(piece.reshape(3, crop.size, crop.size)).ravel()
                for crop, piece in zip(self.crops, pieces, strict=True)
            ]
        )


CUE = Backbone
