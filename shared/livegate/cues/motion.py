"""MOTION (Chingovska and Anjos, 2015): how the face moves, and how the background does. 10 values a window."""

import cv2
import numpy as np
from pydantic import Field

from livegate.arrays import Array, Floats
from livegate.cues.base import Cue, View


class Motion(Cue):
    window: int = Field(20, ge=3, le=1000, description="Frames; windows do not overlap.")

    @property
    def least_frames(self) -> int:
        return self.window

    def observe(self, view: View) -> Array | None:
        """The mean change of grey level inside the face's box, and outside it."""
        if not view.previous:
            return None
        now, before = view.picture.luma, view.previous[-1].picture.luma
        face = view.face.slices(*view.picture.size)
        inside, everywhere = cv2.norm(now[face], before[face], cv2.NORM_L1), cv2.norm(now, before, cv2.NORM_L1)
        means = inside / now[face].size, (everywhere - inside) / max(1, now.size - now[face].size)
        return np.array(means, np.float32) * np.float32(1 if view.picture.full_range else 255 / 219)

    def describe(self, digests: list[Array]) -> Floats:
        changes = np.stack(digests).reshape(-1, 2).astype(np.float64)
        signals = np.vstack([changes[: self.window - 1].mean(axis=0), changes])  # frame 0 has none before it
        windows = signals[: len(signals) // self.window * self.window].reshape(-1, self.window, 2)
        amplitudes = np.abs(np.fft.fft(windows, axis=1))
        ratio = amplitudes[:, 1:].sum(axis=1) / np.maximum(amplitudes[:, 0], 1e-12)
        figures = windows.min(axis=1), windows.max(axis=1), windows.mean(axis=1), windows.std(axis=1, ddof=1), ratio
        return np.stack(figures, axis=2).reshape(len(windows), 10).astype(np.float32)


CUE = Motion
