"""How much each training example counts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from livegate.arrays import Floats
from livegate.lab.features import Example

_RECORDED_SHARE = 0.15  # of the attacks' weight, where there are simulated ones too; more does worse on other cameras
_OTHERS_FOR_PRINT_HEAD = 0.1


def head_weights(examples: Sequence[Example]) -> Floats:
    """(head, example): each class has a weight of 1, which its recordings share equally whatever their length.

    One head opposes all attacks. A good print shows nothing but its edges, which that head has little need of,
    so simulated prints get a second one.
    """
    live = np.array([example.sample.live for example in examples])
    kinds = np.array([example.simulated or "unchanged" for example in examples])
    recorded, made = ~live & (kinds == "unchanged"), kinds != "unchanged"
    groups = [(example.sample.origin, example.sample.live, flag) for example, flag in zip(examples, made, strict=True)]
    sizes = Counter(groups)
    even = np.array([1 / sizes[group] for group in groups])
    attacks = [_RECORDED_SHARE * _unit(even * recorded) + (1 - _RECORDED_SHARE) * _unit(even * made)]
    if "print" in kinds:
        borderless = np.char.startswith(kinds, "borderless")
        attacks.append(attacks[0] * np.where(kinds == "print", 1, _OTHERS_FOR_PRINT_HEAD * ~borderless))
    return np.array([_unit(even * live) + _unit(each) for each in attacks])


def _unit(weights: Floats) -> Floats:
    return weights / (weights.sum() or 1)
