"""Series of trials as Markdown and as figures. An undecided attempt is a rejection."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from livegate.lab.evaluation.figures import Figures, figures_of, grouped
from livegate.lab.evaluation.trials import Trial

Series = Mapping[str, Sequence[Trial]]
Table = tuple[str, Figures]


def rates(series: Series, heading: str = "") -> Table:
    rows, figures = [], {}
    for name, trials in series.items():
        if trials:
            found = figures_of(trials)
            kept = {"apcer": found["far"], "bpcer": found["frr"], "hter": found["hter"], "eer": found["eer"]}
            silent = Counter(str(each.reason) for each in trials if each.sample.live and each.verdict == "undecided")
            cells = [_percent(rate, key != "eer") for key, rate in kept.items()]
            rows.append([name, *cells, f"{silent.total()} of {found['frr']['of']}"])
            figures[name] = kept | {"undecided_live": dict(silent)}
    return _markdown([heading, "APCER %", "BPCER %", "HTER %", "EER %", "Live but undecided"], rows), figures


def by_camera(series: Series) -> Table:
    """Attacks accepted / live clips rejected."""
    cameras = {name: grouped(trials, lambda each: each.sample.camera) for name, trials in series.items() if trials}
    figures = {name: {camera: _errors(own) for camera, own in each.items()} for name, each in cameras.items()}
    rows = []
    for camera, own in sorted(next(iter(cameras.values())).items()):
        live = sum(trial.sample.live for trial in own)
        errors = ["{accepted} / {rejected}".format(**each[camera]) for each in figures.values()]
        rows.append([camera, f"{len(own) - live} / {live}", *errors])
    return _markdown(["Camera", "Attacks / live", *figures], rows), figures


def _errors(trials: Sequence[Trial]) -> dict[str, int]:
    wrong = [trial.sample.live for trial in trials if (trial.verdict == "live") != trial.sample.live]
    return {"accepted": len(wrong) - sum(wrong), "rejected": sum(wrong)}


def _percent(found: dict[str, Any] | None, with_interval: bool) -> str:
    if found is None:
        return ""
    interval = " ({:.1f} to {:.1f})".format(*(100 * each for each in found["interval"])) if with_interval else ""
    return f"{100 * found['rate']:.1f}{interval}"


def _markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])
