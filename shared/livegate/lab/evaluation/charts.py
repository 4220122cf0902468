"""The report's charts, each as an SVG picture in a data URL."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.special import ndtri

from livegate.lab.error_rates import Curve
from livegate.lab.evaluation.figures import Figures, columns, grouped
from livegate.lab.evaluation.trials import Trial

MOST_SUBJECTS = 40
_CLASSES = ((True, "Live", "#0072b2"), (False, "Attack", "#d55e00"))
_LINES = ("#1b2733", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DET_TICKS = np.array([0.1, 1, 5, 20, 50, 80, 95])
_MARGIN = "Score minus threshold"
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "svg.hashsalt": "livegate",
    "text.parse_math": False,  # names may hold dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e4e8ec",
    "legend.frameon": False,
}


class _Chart:
    url = ""

    @contextmanager
    def drawn(self, x: str, y: str, height: float = 3.8) -> Iterator[Axes]:
        # A name in a script that the font lacks shows as boxes; the tables have it right.
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
            figure = Figure((4.6, height), layout="constrained")
            axes = figure.add_subplot(xlabel=x, ylabel=y)
            yield axes
            picture = io.BytesIO()
            figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
        self.url = "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def roc(series: Mapping[str, Sequence[Trial]]) -> str:
    with (chart := _Chart()).drawn("Attacks accepted (%)", "Live attempts accepted (%)") as axes:
        for name, colour, curve, (accepted, refused) in _curves(series):
            axes.plot(100 * curve.false_acceptance, 100 - 100 * curve.false_rejection, color=colour, label=name)
            axes.plot(100 * accepted, 100 - 100 * refused, "o", color=colour)
        axes.plot([0, 100], [0, 100], ":", color="#9aa5b1")
        axes.set(xlim=(-2, 102), ylim=(-2, 102))
        axes.legend(loc="lower right")
    return chart.url


def det(series: Mapping[str, Sequence[Trial]]) -> str:
    def deviates(rates: Any) -> Any:
        return ndtri(np.clip(rates, 0.0005, 0.98))

    with (chart := _Chart()).drawn("Attacks accepted (%)", "Live attempts refused (%)") as axes:
        for name, colour, curve, point in _curves(series):
            axes.plot(deviates(curve.false_acceptance), deviates(curve.false_rejection), color=colour, label=name)
            axes.plot(*deviates(point), "o", color=colour)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(deviates(_DET_TICKS / 100), [f"{tick:g}" for tick in _DET_TICKS])
        axes.set(xlim=(-3.4, 2.15), ylim=(-3.4, 2.15))
        axes.legend(loc="best")
    return chart.url


def histogram(trials: Sequence[Trial]) -> str:
    margins, live, _ = columns([trial for trial in trials if np.isfinite(trial.margin)])
    step = np.ptp(np.append(margins, 0)) / 30 or 1.0
    # An edge at the threshold, so that no bar has both verdicts in it.
    edges = step * np.arange(np.floor(margins.min(initial=0) / step), np.floor(margins.max(initial=0) / step) + 2)
    with (chart := _Chart()).drawn(_MARGIN, "Share of the class (%)") as axes:
        for side, name, colour in _CLASSES:
            if len(own := margins[live == side]):
                shares = np.full(len(own), 100 / len(own))
                axes.hist(own, edges.tolist(), weights=shares, color=colour, alpha=0.6, label=name)
        _mark_threshold(axes)
    return chart.url


def boxes(trials: Sequence[Trial]) -> str | None:
    """Of the subjects with most errors, if there are too many to show."""
    subjects = grouped([trial for trial in trials if np.isfinite(trial.margin)], lambda trial: trial.sample.subject)
    if not subjects:
        return None
    errors = {name: np.mean([(each.margin >= 0) != each.sample.live for each in own]) for name, own in subjects.items()}
    names = sorted(sorted(subjects, key=lambda name: -errors[name])[:MOST_SUBJECTS])
    with (chart := _Chart()).drawn(_MARGIN, "", 1.4 + 0.3 * len(names)) as axes:
        for (side, _, colour), offset in zip(_CLASSES, (-0.19, 0.19), strict=True):
            axes.boxplot(
                [[trial.margin for trial in subjects[name] if trial.sample.live == side] for name in names],
                positions=np.arange(len(names)) + offset,
                orientation="horizontal",
                widths=0.32,
                patch_artist=True,
                manage_ticks=False,
                showcaps=False,
                boxprops={"facecolor": (colour, 0.45), "edgecolor": colour},
                medianprops={"color": colour, "linewidth": 2},
                whiskerprops={"color": colour},
                flierprops={"markersize": 2, "markeredgecolor": colour},
            )
        axes.set_yticks(range(len(names)), [name if len(name) < 20 else f"{name[:9]}…{name[-9:]}" for name in names])
        axes.set_ylim(len(names) - 0.4, -0.6)
        _mark_threshold(axes)
    return chart.url


def by_length(figures: Mapping[int, Figures]) -> str:
    with (chart := _Chart()).drawn("Frames", "Error rate (%)") as axes:
        for name, colour in zip(("hter", "eer"), _LINES, strict=False):
            rates = [100 * each[name]["rate"] for each in figures.values()]
            axes.plot(list(figures), rates, "o-", color=colour, label=name.upper(), clip_on=False)
        axes.set_ylim(0, 1.1 * max(1, axes.get_ylim()[1]))
        axes.set_xticks(list(figures))
        axes.legend()
    return chart.url


def _curves(series: Mapping[str, Sequence[Trial]]) -> Iterator[tuple[str, str, Curve, tuple[float, float]]]:
    """With the two error rates at the threshold."""
    for (name, trials), colour in zip(series.items(), _LINES, strict=False):
        margins, live, _ = columns(trials)
        yield name, colour, Curve.of(margins, live), ((margins[~live] >= 0).mean(), (margins[live] < 0).mean())


def _mark_threshold(axes: Axes) -> None:
    axes.axvline(0, color=_LINES[0], linestyle="--", linewidth=1)
    patches = [Patch(color=colour, alpha=0.6, label=name) for _, name, colour in _CLASSES]
    axes.legend(handles=patches, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
