"""The cues' scores as one."""

from livegate.models.classifiers import Fitted
from livegate.models.recipe import FusionSettings


class Fusion(Fitted, frozen=True):
    weights: dict[str, float]
    bias: float
    threshold: float
    spread: float
    """Half the gap between the classes' mean scores on development data."""

    def score(self, cues: dict[str, float]) -> float:
        return self.bias + sum(weight * cues[name] for name, weight in self.weights.items())

    def with_client(self, cues: dict[str, float], client: dict[str, float], settings: FusionSettings) -> float:
        """A client's model knows one day's light, so it may only nudge the general score."""
        general = self.score(cues)
        limit = settings.client_limit * self.spread
        return general + max(-limit, min(limit, settings.client_weight * (self.score(cues | client) - general)))
