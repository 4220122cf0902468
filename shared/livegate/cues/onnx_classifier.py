"""A face classifier of the user's own, as an ONNX file. Training learns what its outputs mean."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, StringConstraints

from livegate import runtime, weights
from livegate.arrays import Array, Pixels
from livegate.cues.base import View
from livegate.cues.crops import CropCue
from livegate.errors import LivegateError, ModelError

_MOST_OUTPUTS = 8192
Positive = Annotated[float, Field(gt=0)]


class OnnxClassifier(CropCue):
    """The network takes one float32 picture as (1, 3, size, size); its first output is the descriptor."""

    file: str = Field(min_length=1, description="A name in the folder LIVEGATE_WEIGHTS, or an absolute path.")
    sha256: Annotated[str, StringConstraints(pattern="^[0-9a-fA-F]{64}$", to_lower=True)]
    size: int = Field(ge=8, le=512)
    context: float = Field(1.0, ge=0.5, le=8, description="The crop's sides over the face box's.")
    channels: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float] = Field((0, 0, 0), description="Subtracted from levels of 0 to 255.")
    deviation: tuple[Positive, Positive, Positive] = Field((1, 1, 1), description="What they are then divided by.")

    def crop(self, view: View) -> Pixels:
        box = view.face.grown(self.context).moved_inside(*view.picture.size)
        return view.picture.rgb_planes(box, (self.size, self.size))

    def digest(self, observation: Array) -> Array:
        planes = observation.reshape(3, self.size, self.size)[:: 1 if self.channels == "rgb" else -1]
        pixels = (planes - np.reshape(self.mean, (1, 3, 1, 1))) / np.reshape(self.deviation, (1, 3, 1, 1))
        session = _session(self._path(), self.sha256)
        try:
            outputs = session.run(None, {session.get_inputs()[0].name: pixels.astype(np.float32)})
            descriptor = np.asarray(outputs[0], np.float32).ravel()
        except Exception as problem:  # onnxruntime's errors share no base class
            raise ModelError(f"{self.file} cannot take a float32 (1, 3, {self.size}, {self.size}): {problem}") from None
        if not (0 < descriptor.size <= _MOST_OUTPUTS and np.isfinite(descriptor).all()):
            raise ModelError(f"{self.file} must give 1 to {_MOST_OUTPUTS} finite numbers")
        return descriptor

    def _path(self) -> Path:
        if Path(self.file).is_absolute():
            return Path(self.file)
        if folder := weights.named_folder():
            return folder / self.file
        raise ModelError(f"set LIVEGATE_WEIGHTS to the folder that holds {self.file}")


@lru_cache(maxsize=16)
def _session(path: Path, sha256: str) -> Any:
    if not path.is_file():
        raise ModelError(f"the recipe's ONNX classifier {path} is not there")
    weights.verified(path, sha256)
    try:
        return runtime.onnx_session(path)
    except LivegateError:
        raise
    except Exception as problem:
        raise ModelError(f"{path} is not a network that onnxruntime can run: {problem}") from None


CUE = OnnxClassifier
