"""Whether a feed shows new pictures, or repeats old ones."""

from collections import deque

import cv2

from livegate.arrays import Pixels
from livegate.reasons import Reason
from livegate.video.box import Box
from livegate.video.picture import Picture

_SIDE = 32
# Distances are mean differences of thumbnails, in grey levels. Compression makes repeats differ a little.
_SAME = 0.1
_MOTIONLESS, _MOTIONLESS_FRAMES = 0.4, 16
_LONGEST_REPEAT = 15  # 5 frames a second, padded to 60, repeats each one 11 times
_LOOP_DISTANCE, _LOOP_RATIO, _LOOP_FRAMES = 1.0, 0.25, 3
_REMEMBERED = 64


class FeedCheck:
    """Watches one fixed part of the picture."""

    def __init__(self, region: Box) -> None:
        self._region = region
        self._seen: deque[Pixels] = deque(maxlen=_REMEMBERED)
        self._farthest = 0.0
        self._run = self._echoes = 0
        self.repeats = 0

    def is_new(self, picture: Picture) -> bool:
        thumbnail = picture.grey(self._region, (_SIDE, _SIDE))
        distances = [cv2.norm(thumbnail, earlier, cv2.NORM_L1) / _SIDE**2 for earlier in self._seen]
        if distances and distances[-1] < _SAME:
            self._run += 1
            self.repeats += 1
            return False
        if len(distances) > 1 and min(distances[:-1]) < min(_LOOP_DISTANCE, _LOOP_RATIO * distances[-1]):
            self._echoes += 1
        self._run, self._farthest = 0, max([self._farthest, *distances])
        self._seen.append(thumbnail)
        return True

    @property
    def fault(self) -> Reason | None:
        if self._run >= _LONGEST_REPEAT or (len(self._seen) >= _MOTIONLESS_FRAMES and self._farthest < _MOTIONLESS):
            return Reason.FROZEN_FEED
        return Reason.LOOPED_FEED if self._echoes >= _LOOP_FRAMES else None
