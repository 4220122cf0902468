"""Analysis of variance and Tukey's test for a full factorial design, in which every cell has as many runs."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from livegate.arrays import Floats
from livegate.lab.error_rates import CONFIDENCE


def analyse(responses: Floats, factors: dict[str, list[str]]) -> dict[str, Any]:
    """`responses` has an axis for each factor, and a last one for the repeats.

    The model has the factors and their pairs. Higher interactions join the repeats in what is unexplained.
    """
    axes = {name: axis for axis, (name, levels) in enumerate(factors.items()) if len(levels) > 1}

    def means(*names: str) -> Floats:
        others = tuple(set(range(responses.ndim)) - {axes[name] for name in names})
        return np.asarray(responses.mean(axis=others, keepdims=True))

    effects: dict[tuple[str, ...], Floats] = {(name,): means(name) - means() for name in axes}
    effects |= {pair: means(*pair) - means(pair[0]) - means(pair[1]) + means() for pair in combinations(axes, 2)}
    freedom = {term: int(np.prod([len(factors[name]) - 1 for name in term])) for term in effects}
    left = responses.size - 1 - sum(freedom.values())
    unexplained = float(((responses - means() - sum(effects.values())) ** 2).sum())
    variance = unexplained / left if left and unexplained > 1e-18 else None
    terms = {}
    for term, effect in effects.items():
        squares = float((effect**2).mean() * responses.size)
        ratio = None if variance is None else squares / freedom[term] / variance
        chance = None if ratio is None else float(stats.f.sf(ratio, freedom[term], left))
        terms[" x ".join(term)] = {"df": freedom[term], "sum_of_squares": squares, "f": ratio, "p": chance}
    levels = {name: dict(zip(factors[name], means(name).ravel().tolist(), strict=True)) for name in axes}
    return {
        "means": levels,
        "anova": terms | {"unexplained": {"df": left, "sum_of_squares": unexplained, "f": None, "p": None}},
        "tukey": {name: _tukey(levels[name], responses.size, variance, left) for name in axes} if variance else {},
    }


def _tukey(means: dict[str, float], runs: int, variance: float, freedom: int) -> list[dict[str, Any]]:
    error, ranges = (variance * len(means) / runs) ** 0.5, stats.studentized_range(len(means), freedom)
    reach = float(ranges.ppf(CONFIDENCE)) * error
    pairs = []
    for first, second in combinations(means, 2):
        gap = means[second] - means[first]
        chance = float(ranges.sf(abs(gap) / error))
        pairs.append(
            {"levels": [second, first], "difference": gap, "interval": [gap - reach, gap + reach], "p": chance}
        )
    return pairs
