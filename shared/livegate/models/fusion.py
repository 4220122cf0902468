"""The cues' scores as one."""

import numpy as np
from msgspec import field

from livegate.models.classifiers import Fitted
from livegate.models.recipe import FusionSettings


class Fusion(Fitted, frozen=True):
    weights: dict[str, float]
    bias: float
    threshold: float
    spread: float
    """Half the gap between the classes' mean scores on development data."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """What the lesser cues scored on that data. On an odd camera they cannot go further and outvote the best one."""

    def score(self, cues: dict[str, float]) -> float:
        return self.bias + sum(self.terms(cues).values())

    def terms(self, cues: dict[str, float]) -> dict[str, float]:
        return {
            name: weight * float(np.clip(cues[name], *self.ranges[name]) if name in self.ranges else cues[name])
            for name, weight in self.weights.items()
        }

    def with_client(self, cues: dict[str, float], client: dict[str, float], settings: FusionSettings) -> float:
        """A client's model knows one day's light, so it may only nudge the general score."""
        general = self.score(cues)
        limit = settings.client_limit * self.spread
        return general + max(-limit, min(limit, settings.client_weight * (self.score(cues | client) - general)))
