"""Error rates. A score at or above the threshold is accepted; a non-response has the score -inf, and never is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv

from livegate.arrays import Array, Floats

CONFIDENCE = 0.95
RESAMPLES = 1000
_TAILS = (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2
ENOUGH_TO_RESAMPLE = 10  # recordings


@dataclass(frozen=True)
class Curve:
    """Both error rates at every threshold that makes a difference, from the most lenient to the strictest."""

    thresholds: Floats
    false_acceptance: Floats
    false_rejection: Floats

    @classmethod
    def of(cls, scores: Floats, live: Array) -> Self:
        thresholds, steps = thresholds_between(scores)
        return cls.counted(thresholds, steps, live, np.ones(len(scores)))

    @classmethod
    def counted(cls, thresholds: Floats, steps: Array, live: Array, weights: Floats) -> Self:
        rejected = [np.bincount(steps, weights * part, len(thresholds)).cumsum() for part in (~live, live)]
        return cls(thresholds, 1 - rejected[0] / rejected[0][-1], rejected[1] / rejected[1][-1])

    def equal_error(self) -> tuple[float, float]:
        """The threshold at which the two error rates are nearest each other, and their mean there."""
        gap = np.abs(self.false_acceptance - self.false_rejection).round(12)
        total = np.where(gap == gap.min(), self.false_acceptance + self.false_rejection, np.inf)
        return float(self.thresholds[total.argmin()]), float(total.min() / 2)

    def area(self) -> float:
        """How often a live score is above an attack's; a tie counts half."""
        accepted = np.append(1, 1 - self.false_rejection), np.append(1, self.false_acceptance)
        return float(-np.trapezoid(*accepted)) + 0.0


def thresholds_between(scores: Floats) -> tuple[Floats, Array]:
    """One below all scores, one between each two and one above; and the first of these that rejects each score."""
    values = np.unique(scores[np.isfinite(scores)])
    if not len(values):
        return np.zeros(1), np.zeros(len(scores), int)
    thresholds = np.concatenate([values[:1] - 1, (values[:-1] + values[1:]) / 2, values[-1:] + 1])
    return thresholds, np.searchsorted(values, scores, "right")


def equal_error(scores: Floats, live: Array) -> tuple[float, float]:
    """The threshold at which the two error rates are nearest each other, and their mean there."""
    return Curve.of(scores, live).equal_error()


def highest_to_refuse(attacks: Floats, rate: float) -> float:
    """A threshold must be above this score to accept no more than `rate` of the attacks."""
    return float(np.sort(attacks)[::-1][min(int(rate * len(attacks) + 1e-9), len(attacks) - 1)])


def resampled(recordings: Array, live: Array) -> Iterator[Floats]:
    """How often each trial is drawn when whole recordings are, those of each class among themselves."""
    rng = np.random.default_rng(0)
    classes = [(part, np.unique(recordings[part], return_inverse=True)[1]) for part in (live, ~live) if part.any()]
    for _ in range(RESAMPLES):
        weights = np.zeros(len(live))
        for part, recording in classes:
            count = recording.max() + 1
            weights[part] = np.bincount(rng.integers(count, size=count), minlength=count)[recording]
        yield weights


def percentile_interval(values: Floats) -> list[float]:
    return [float(bound) for bound in np.quantile(values, _TAILS)]


def binomial_interval(errors: float, count: int) -> list[float]:
    """Clopper and Pearson's exact interval."""
    low = betaincinv(errors, count - errors + 1, _TAILS[0]) if errors > 0 else 0
    high = betaincinv(errors + 1, count - errors, _TAILS[1]) if errors < count else 1
    return [float(low), float(high)]


def error_rate(errors: Array, recordings: Array) -> dict[str, Any]:
    """The share of `errors` that are true, with an interval from resampling recordings.

    Resampling is too sure of itself with few recordings, or when all trials agree. The interval is then the exact
    binomial one, with each recording as one trial.
    """
    _, recording, sizes = np.unique(recordings, return_inverse=True, return_counts=True)
    rate, count = float(errors.mean()), len(sizes)
    if count < ENOUGH_TO_RESAMPLE or rate in (0, 1):
        interval = binomial_interval(rate * count, count)
    else:
        wrong, rng = np.bincount(recording, errors), np.random.default_rng(0)
        draws = (rng.integers(count, size=count) for _ in range(RESAMPLES))
        interval = percentile_interval(np.array([wrong[drawn].sum() / sizes[drawn].sum() for drawn in draws]))
    return {"rate": rate, "interval": interval, "errors": int(errors.sum()), "of": len(errors), "recordings": count}


def both_rates(errors: Array, live: Array, recordings: Array) -> dict[str, Any]:
    """A rate is None if there are no trials of its class."""
    return {
        name: error_rate(errors[part], recordings[part]) if part.any() else None
        for name, part in (("false_rejection", live), ("false_acceptance", ~live))
    }
