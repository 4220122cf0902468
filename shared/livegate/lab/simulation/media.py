"""What paper and displays do to the picture of a face."""

from abc import ABC, abstractmethod
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livegate.lab.simulation.pictures import (
    Picture,
    Shot,
    Tone,
    blurred,
    colour_cast,
    distance_along,
    in_colour,
    log_uniform,
    smooth_field,
    to_bytes,
)

FAITHFUL_SHARE = 0.5


class Medium(ABC):
    """One sheet or display, drawn at random. It keeps the coordinates of the footage that it shows."""

    curl = 0.0  # how far the sheet bends, in face sides at one face side from its middle
    plays_video = False
    tone: Tone

    def __init__(self, shot: Shot, rng: np.random.Generator, fills_view: bool) -> None:
        self.shot, self.rng = shot, rng
        self.fills_view = fills_view
        # A good print or display is given away by little but its edges.
        self.faithful = not self.fills_view and rng.random() < FAITHFUL_SHARE
        self.softness = shot.face_side * log_uniform(rng, 0.002, 0.005 if self.faithful else 0.016)
        self.outline = np.full(shot.size[::-1], 255 * self.fills_view, np.uint8)  # where the medium is
        self.surround = np.zeros((*shot.size[::-1], 3), np.uint8)  # its margin or bezel
        self.window = self._extent()  # where it shows the picture
        self.gain: Picture = in_colour(1 + rng.uniform(0, 0.12) * smooth_field(rng, shot.size, 3))
        self.glare: Picture = np.zeros_like(self.gain)

    def show(self, index: int) -> Picture:
        frame = self.shot.frames[index if self.plays_video else 0]
        left, top, right, bottom = self.window
        surface = self.surround.copy()
        surface[top:bottom, left:right] = self.tone(frame[top:bottom, left:right])
        lit = blurred(surface, self.softness) * self.gain * self.flicker(index)
        return to_bytes(lit + self.glare * (255 - lit))

    @abstractmethod
    def flicker(self, index: int) -> NDArray[Any] | float:
        """The brightness of each row in this frame."""

    def _extent(self) -> tuple[int, int, int, int]:
        width, height = self.shot.size
        if self.fills_view:
            return 0, 0, width, height
        rng, side, (x, y) = self.rng, self.shot.face_side, self.shot.face_centre
        reach = log_uniform(rng, 0.55, 0.85) if rng.random() < 0.3 else log_uniform(rng, 0.6, 1.9)
        left, right = side * reach * rng.uniform(0.85, 1.2, 2)
        above, below = side * rng.uniform(0.7, 0.7 + 0.6 * reach), side * rng.uniform(0.65, 0.7 + reach)
        # Some room is kept at the frame's edges for the margin.
        room = 0.04 * min(width, height)
        xs, ys = (
            np.clip([x - left, x + right], room, width - room),
            np.clip([y - above, y + below], room, height - room),
        )
        return int(xs[0]), int(ys[0]), max(int(xs[1]), int(xs[0]) + 1), max(int(ys[1]), int(ys[0]) + 1)

    def _frame(self, across: float, down: float, colour: Any, corner: float = 0.0) -> None:
        """Put a border behind what is there so far, reaching this many face sides beyond the window."""
        side = self.shot.face_side
        radius = int(side * min(corner, 2 * across, 2 * down))
        reach = np.array([across, down]) * side - radius
        first, last = (self.window[:2] - reach).astype(int), (self.window[2:] + reach).astype(int) - 1
        border = np.zeros_like(self.outline)
        cv2.rectangle(border, first.tolist(), last.tolist(), 255, cv2.FILLED)
        cv2.rectangle(border, first.tolist(), last.tolist(), 255, 2 * radius + 1)
        paint = cv2.merge([np.full_like(border, np.clip(level, 0, 255)) for level in colour])
        cv2.copyTo(paint, cv2.subtract(border, self.outline), self.surround)
        self.outline |= border

    def _add_highlight(self, length: float, width: float, strength: float) -> None:
        """The mirror image of a lamp or window somewhere near the face; sizes are in face sides."""
        rng, shot = self.rng, self.shot
        centre, angle = shot.face_centre + rng.normal(0, 0.5 * shot.face_side, 2), rng.uniform(0, np.pi)
        along = distance_along(shot.size, centre, angle) / (length * shot.face_side)
        across = distance_along(shot.size, centre, angle + np.pi / 2) / (width * shot.face_side)
        spot = np.exp(-np.minimum(along * along + across * across, 20))
        self.glare += (1 - self.glare) * in_colour(strength * spot, colour_cast(rng, -0.03, 0.08).clip(max=1))


class Print(Medium):
    """Photo paper or office paper: a narrow gamut, grey blacks, grain, a bend and, if glossy, glare."""

    def __init__(self, shot: Shot, rng: np.random.Generator, fills_view: bool) -> None:
        super().__init__(shot, rng, fills_view)
        glossy = self.faithful or rng.random() < 0.6
        paper = rng.uniform(0.62, 1.1) * colour_cast(rng, -0.01, 0.06)
        self.tone = Tone.of(
            saturation=rng.uniform(0.6, 1.4) if glossy else rng.uniform(0.35, 1.1),
            gamma=log_uniform(rng, 0.6, 1.4),
            contrast=rng.uniform(0, 1),
            black=(rng.uniform(0.03, 0.2) if glossy else rng.uniform(0.12, 0.33)) * colour_cast(rng, -0.05, 0.15),
            white=paper,
            crosstalk=rng.normal(0, 0.05, (3, 3)),
        )
        if self.faithful:
            self.tone = Tone.of(saturation=rng.uniform(0.8, 1.2), gamma=log_uniform(rng, 0.7, 1.1), white=paper)
        self.curl = rng.normal(0, 0.05 if self.faithful else 0.12)
        margin = log_uniform(rng, 0.015, 0.3) if rng.random() < 0.35 else 0.0
        self._frame(margin, margin * rng.uniform(0.8, 1.6), 255 * paper)

        bend = distance_along(shot.size, shot.face_centre, rng.choice([0, np.pi / 2]) + rng.normal(0, 0.2))
        texture = 1 + float(self.curl) * np.tanh(bend / shot.face_side)
        if not glossy:
            texture *= 1 + rng.uniform(0, 0.03) * smooth_field(rng, shot.size, int(rng.integers(100, 300)))
            rows = cv2.resize(rng.standard_normal((80, 1), np.float32), (1, shot.size[1]))
            texture *= 1 + rng.uniform(0, 0.02) * rows  # the printer's banding
        self.gain *= in_colour(texture)
        if self.faithful:
            return
        if rng.random() < 0.7:
            self._add_highlight(rng.uniform(1, 3), rng.uniform(0.4, 1.5), rng.uniform(0.05, 0.35))
        if glossy and rng.random() < 0.5:
            self._add_highlight(rng.uniform(0.4, 2), log_uniform(rng, 0.05, 0.4), rng.uniform(0.2, 0.8))

    def flicker(self, index: int) -> float:
        return 1.0


class Screen(Medium):
    """A phone, tablet or monitor: its own light, clipped highlights, moire, flicker and the room's reflection."""

    def __init__(self, shot: Shot, rng: np.random.Generator, fills_view: bool) -> None:
        super().__init__(shot, rng, fills_view)
        self.plays_video = bool(rng.random() < 0.5)
        backlight = rng.uniform(0.85, 1.5) * colour_cast(rng, -0.06, 0.08)
        black = rng.uniform(0, 0.22) * colour_cast(rng, -0.2, 0.2)
        self.tone = Tone.of(
            saturation=rng.uniform(0.7, 1.7),
            gamma=log_uniform(rng, 0.65, 1.5),
            contrast=rng.uniform(0, 1),
            black=black,
            white=backlight,
            crosstalk=rng.normal(0, 0.04, (3, 3)),
        )
        self._add_casing(255 * black, 230 * backlight)
        if rng.random() < (0.6 if self.fills_view else 0.3):
            self._add_moire()
        if rng.random() < 0.6:
            room = blurred(cv2.flip(shot.frames[0], int(rng.integers(-1, 1))), shot.face_side * rng.uniform(0.01, 0.05))
            self.glare += np.square(room / np.float32(255)) * rng.uniform(0.05, 0.3)
        for _ in range(rng.integers(0, 4)):
            self._add_highlight(log_uniform(rng, 0.05, 1.5), log_uniform(rng, 0.02, 0.3), rng.uniform(0.2, 0.9))
        self.flicker_depth = rng.uniform(0.02, 0.1) if rng.random() < 0.3 else 0.0
        self.flicker_bands, self.flicker_drift = rng.uniform(1, 12), rng.uniform(0, 2 * np.pi)

    def flicker(self, index: int) -> NDArray[Any]:
        rows = np.linspace(0, 2 * np.pi * self.flicker_bands, self.shot.size[1])[:, None, None]
        return np.asarray(1 + self.flicker_depth * np.sin(rows + index * self.flicker_drift), np.float32)

    def _add_casing(self, black: NDArray[np.float64], white: NDArray[np.float64]) -> None:
        rng, side = self.rng, self.shot.face_side
        bars = rng.uniform(0.1, 0.8) if rng.random() < 0.6 else 0.0
        page, ink = (black, white) if rng.random() < 0.7 else (white, black)
        self._frame(0, bars, page)
        left, top, right, bottom = self.window
        for y in (top - bars * side / 3, bottom + bars * side / 2) if bars else ():
            caption = "".join(rng.choice(list("<o=+ 0123 aemnrst  "), 16))
            scale = (right - left) / 320
            cv2.putText(self.surround, caption, (left, int(y)), cv2.FONT_HERSHEY_SIMPLEX, scale, ink.tolist())
        bezel = log_uniform(rng, 0.025, 0.22)
        shade = rng.uniform(5, 50) if rng.random() < 0.85 else rng.uniform(120, 230)
        self._frame(bezel, bars + bezel * rng.uniform(1, 2), shade * colour_cast(rng, 0, 0.05), rng.uniform(0, 0.2))

    def _add_moire(self) -> None:
        """The beat between the display's pixels and the sensor's: curved fringes, shifted in each channel."""
        rng, shot = self.rng, self.shot
        period = max(2.5, shot.face_side * log_uniform(rng, 0.02, 0.15))
        phase = distance_along(shot.size, shot.face_centre, rng.uniform(0, np.pi)) * (2 * np.pi / period)
        phase += rng.uniform(2, 15) * smooth_field(rng, shot.size, 3)
        depth, shift = rng.uniform(0.015, 0.08), rng.uniform(0, 2)
        self.gain *= cv2.merge([1 + depth * np.sin(phase + channel * shift) for channel in range(3)])
