"""Splitting samples so that the held-out part is as unlike the rest as the data allows."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from livegate.arrays import Array
from livegate.errors import LivegateError
from livegate.lab.samples import Sample


def grouped_folds(samples: Sequence[Sample], most: int, seed: int) -> tuple[Array, str]:
    """Each sample's fold, and what the folds keep apart: cameras, else subjects, else recordings."""
    live = np.array([sample.live for sample in samples])
    for unit, least in (("camera", 3), ("subject", 3), ("origin", 2)):
        # A recording goes whole with its first sample's camera or subject.
        of_origin = {sample.origin: getattr(sample, unit) for sample in reversed(samples)}
        groups = np.array([of_origin[sample.origin] for sample in samples])
        if "" in groups or min(len(set(groups[live])), len(set(groups[~live]))) < least:
            continue
        count = min(most, len(set(groups)), max(live.sum(), (~live).sum()))
        folds = np.zeros(len(samples), int)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class smaller than `count`
            splits = StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(live, live, groups)
            for number, (_, held) in enumerate(splits):
                folds[held] = number
        if all(len(set(live[folds != number])) == 2 for number in set(folds)):
            return folds, unit.replace("origin", "recording")
    raise LivegateError("training needs at least two usable live recordings and two usable attack recordings")
