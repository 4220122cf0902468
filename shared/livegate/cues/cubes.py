"""Spectral-temporal cubes (Pinto et al., 2015): how the noise spectrum changes from frame to frame."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from livegate import limits
from livegate.arrays import Array, Floats, Pixels
from livegate.cues import cube_measures, spectrum
from livegate.cues.base import Cue, View
from livegate.errors import MediaError
from livegate.video.box import Box

_MOST_CUBES = 20_000
_PHASES = (np.arange(256).astype(np.uint8).view(np.int8) * (math.pi / 128)).astype(np.float32)


class Cubes(Cue):
    plane: Literal["magnitude", "phase"] = "magnitude"
    measure: Literal["energy", "entropy", "mutual-information", "correlation"] = "correlation"
    region: Literal["whole", "centre"] = Field("whole", description="`centre` keeps the low frequencies.")
    residual: Literal["signed", "wrapped"] = Field("signed", description="The paper's, or its authors' code's.")
    magnitude: Literal["log", "linear"] = Field("log", description="For energy and correlation; likewise.")
    count: int | Literal["volume"] = Field(300, description="Cubes an attempt, or as many as would fill it.")
    side: int = Field(32, ge=4, le=128)
    depth: int = Field(8, ge=2, le=64)
    window: int | None = Field(None, ge=32, description="Analyse this many pixels square at the face, not the frame.")
    frames: int | None = Field(None, description="Analyse only an attempt's first frames.")
    seed: int = Field(0, ge=0, description="Places the cubes.")

    @model_validator(mode="after")
    def _cubes_fit(self) -> Self:
        if isinstance(self.count, int) and not 1 <= self.count <= _MOST_CUBES:
            raise ValueError(f"count must be from 1 to {_MOST_CUBES}")
        if self.frames is not None and self.frames < self.depth:
            raise ValueError("frames must be at least depth")
        if self.window and self.window < self.side * (2 if self.region == "centre" else 1):
            raise ValueError("the window's region must hold a cube")
        return self

    @property
    def least_frames(self) -> int:
        return self.depth

    @property
    def _counts_codes(self) -> bool:
        return self.measure in ("entropy", "mutual-information")

    def observe(self, view: View) -> Array | None:
        width, height = view.picture.size
        box = view.picture.whole
        if self.window:
            box = Box.around(view.face.centre, *[min(self.window, width, height) & ~1] * 2).moved_inside(width, height)
            box = Box(*map(round, box))
        # Very large frames fill half of what a worker may hold before they fill an attempt.
        most = max(self.depth, limits.OPEN_BYTES // 2 // round(3 * box.width * box.height))
        if view.index >= min(self.frames or most, most):
            return None
        if min(box.width, box.height) < self.side * (2 if self.region == "centre" else 1):
            raise MediaError(f"{width}x{height} is too small for this model's cubes")
        return self.spectrum_frame(view.picture.rgb_planes(box))

    def spectrum_frame(self, planes: Pixels) -> Pixels:
        """Half planes, flattened behind their height and width. Only the phase's entropy needs whole planes."""
        wrapped, (_, height, width) = self.residual == "wrapped", planes.shape
        if self.plane == "magnitude" and not self._counts_codes:
            codes = spectrum.log_magnitude(planes, wrapped)
        elif self.plane == "magnitude":
            codes = _stretched(np.log1p(np.abs(spectrum.half_spectrum(planes, wrapped))))
        elif not self._counts_codes:
            turns = np.angle(spectrum.half_spectrum(planes, wrapped)) * np.float32(128 / math.pi)
            codes = np.clip(np.rint(turns), -127, 127).astype(np.int8).view(np.uint8)
        else:
            phase = np.angle(spectrum.half_spectrum(planes, wrapped))
            mirrored = -np.roll(phase[:, ::-1, (width - 1) // 2 : 0 : -1], 1, axis=1)
            phase = np.fft.fftshift(np.concatenate([phase, mirrored], axis=2), axes=(1, 2))
            codes = _stretched(np.log(np.abs(1 + phase).clip(min=1e-7)))
        return np.concatenate([np.array([height, width], "<u2").view(np.uint8), codes.ravel()])

    def digest(self, observation: Array) -> Array:
        self._planes(observation)  # one that does not fit is refused as it comes
        return observation

    def _planes(self, observation: Array) -> tuple[Pixels, int]:
        """As they were sent, and the width of whole ones."""
        height, width = observation[:4].view("<u2").tolist()
        is_whole = self.plane == "phase" and self._counts_codes
        return observation[4:].reshape(3, height, width if is_whole else width // 2 + 1), width

    def describe(self, digests: list[Array]) -> Floats:
        frames, widths = zip(*map(self._planes, digests), strict=True)
        if len({(frame.shape, width) for frame, width in zip(frames, widths, strict=True)}) > 1:
            raise ValueError("the spectrum frames differ in size")
        # A channel at a time, which fits the processor's cache better than all three.
        channels = [self._measured([frame[c : c + 1] for frame in frames], widths[0]) for c in range(3)]
        return np.stack(channels, axis=-1).reshape(len(channels[0]), -1)

    def _measured(self, planes: list[Pixels], width: int) -> Floats:
        is_whole = planes[0].shape[2] == width
        spectra = np.stack(planes) if is_whole else spectrum.centred(planes, width, negated=self.plane == "phase")
        frames, _, height, _ = spectra.shape
        cubes = spectra, self.origins(frames, height, width), self.side, self.depth
        if self._counts_codes:
            return cube_measures.information(*cubes, self.measure != "entropy")
        step, phase = spectrum.log_step(height, width), self.plane == "phase"
        if self.measure == "energy":
            logs = np.arange(256) * step
            magnitudes = (logs if self.magnitude == "log" else np.expm1(logs)).astype(np.float32)
            return cube_measures.energy(*cubes, _PHASES if phase else magnitudes)
        octaves = np.float32(step / math.log(2)) if self.magnitude == "linear" and not phase else None
        return cube_measures.correlation(*cubes, _PHASES if phase else None, octaves)

    def origins(self, frames: int, height: int, width: int) -> Array:
        """(frame, row, column) of each cube: the same for all clips of one shape."""
        low = np.array([0, height // 4, width // 4] if self.region == "centre" else [0, 0, 0])
        extent = np.array([frames, height, width]) - 2 * low
        room = extent - [self.depth, self.side, self.side]
        if room.min() < 0:
            raise ValueError("the spectra are too few or too small for a cube")
        filling = min(_MOST_CUBES, math.prod(extent.tolist()) // (self.depth * self.side**2))
        # RandomState, since NumPy keeps its stream the same for ever, and stored models depend on it.
        draws = np.random.RandomState(self.seed).random_sample((filling if self.count == "volume" else self.count, 3))
        return np.asarray(low + (draws * (room + 1)).astype(np.int64))


def _stretched(planes: Floats) -> Pixels:
    """Each plane's range in 256 equal bins."""
    low, high = planes.min(axis=(1, 2), keepdims=True), planes.max(axis=(1, 2), keepdims=True)
    return np.asarray(np.minimum((planes - low) * (256 / np.maximum(high - low, 1e-12)), 255).astype(np.uint8))


CUE = Cubes
