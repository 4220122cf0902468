"""Error rates. A score at or above the threshold is accepted."""

import numpy as np

from livegate.arrays import Array, Floats


def equal_error(scores: Floats, live: Array) -> tuple[float, float]:
    """The threshold at which the two error rates are nearest each other, and their mean there."""
    values = np.unique(scores)
    thresholds = np.concatenate([values[:1] - 1, (values[:-1] + values[1:]) / 2, values[-1:] + 1])
    false_rejections = np.searchsorted(np.sort(scores[live]), thresholds) / live.sum()
    false_acceptances = 1 - np.searchsorted(np.sort(scores[~live]), thresholds) / (~live).sum()
    total = false_acceptances + false_rejections
    best = np.lexsort((total, np.abs(false_acceptances - false_rejections).round(12)))[0]
    return float(thresholds[best]), float(total[best] / 2)
