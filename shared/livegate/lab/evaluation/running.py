"""An evaluation: each split's model, its trials, and the figures of them all."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Literal

import numpy as np

from livegate.errors import LivegateError
from livegate.lab import training
from livegate.lab.error_rates import equal_error
from livegate.lab.evaluation.figures import Figures, breakdown, differences_between_subjects, figures_of
from livegate.lab.evaluation.protocols import Samples, Split, refuse_copies
from livegate.lab.evaluation.trials import Claim, Judge, Trial
from livegate.lab.features import Example, extract
from livegate.lab.samples import Sample
from livegate.models.model import Model
from livegate.models.recipe import Recipe
from livegate.progress import tracked
from livegate.video.detectors import load_detector

FORMAT = 1
GENERAL, CLIENT, UNCLAIMED, IMPOSTOR = "general", "client", "general on clients", "false claims"
PER_FRAME = " per frame"


@dataclass(frozen=True)
class Options:
    threshold: Literal["model", "eer"] = "model"
    """The model's own, or that of equal errors on the development data."""
    per_frame: bool = False
    lengths: tuple[int, ...] = ()
    """Also test on only this many frames of each sample."""
    detector: str = "auto"
    jobs: int | None = None


@dataclass(frozen=True)
class Evaluation:
    about: Figures
    series: dict[str, list[Trial]]

    @cached_property
    def figures(self) -> Figures:
        general = self.series[GENERAL]
        return {
            "format": FORMAT,
            **self.about,
            "series": {name: figures_of(trials) for name, trials in self.series.items()},
            "by_camera": breakdown(general, lambda trial: trial.sample.camera),
            "by_fold": breakdown(general, lambda trial: trial.fold),
            "kruskal_wallis": {
                name: differences_between_subjects(self.series[name])
                for name in (GENERAL, UNCLAIMED, CLIENT)
                if name in self.series
            },
        }


def run(subject: Recipe | Model, splits: Sequence[Split], options: Options, protocol: str) -> Evaluation:
    """A recipe is trained for each split, just as `livegate train` would. A model is tested as it is."""
    recipe = subject if isinstance(subject, Recipe) else subject.recipe
    if isinstance(subject, Model) and options.threshold == "eer" and not all(split.dev for split in splits):
        raise LivegateError("a finished model's equal-error threshold needs samples whose split is dev")
    if options.threshold == "eer":
        recipe = recipe.changed({"fusion": {"rejection": None, "photo_rejection": None}})
    shortened = {length: _shortened(recipe, length) for length in sorted(options.lengths)}
    refuse_copies(splits)
    if isinstance(subject, Model):
        splits = [replace(split, train=()) for split in splits]
    found = _extracted([sample for split in splits for sample in split.samples], recipe, options)
    tested = [sample for split in splits for sample in split.test]
    short = {length: _extracted(tested, each, options) for length, each in shortened.items()}
    series = defaultdict[str, list[Trial]](list)
    for split in tracked(splits, "splits"):
        train, dev, enrol, test = (
            [found[sample] for sample in part] for part in (split.train, split.dev, split.enrol, split.test)
        )
        model = subject if isinstance(subject, Model) else _fitted(split.name, recipe, train, dev, options)
        judge = Judge(model, split.name, enrol)
        for name, trials in _trials(judge, dev, test, options).items():
            series[name] += trials
        for length, examples in short.items():
            cut = judge.attempts(_unclaimed([examples[sample] for sample in split.test]))
            series[f"{length} frames"] += _with_threshold(cut, judge.attempts, _unclaimed(dev), options.threshold)
    if len(series[UNCLAIMED]) == len(series[GENERAL]):  # every sample is a client's
        del series[UNCLAIMED]
    about = {
        "protocol": protocol,
        "model": subject.version if isinstance(subject, Model) else None,
        "recipe": recipe.model_dump(mode="json", exclude_none=True),
        "threshold": options.threshold,
        "detector": load_detector(options.detector).name if recipe.attempt.face else None,
        "livegate": version("livegate"),
        "notes": _notes(subject, tested, series, any(split.enrol for split in splits)),
    }
    return Evaluation(about, {name: trials for name, trials in series.items() if trials})


def _fitted(name: str, recipe: Recipe, train: list[Example], dev: list[Example], options: Options) -> Model:
    try:
        return training.fit(recipe, train, dev, options.detector, options.jobs)
    except LivegateError as problem:
        raise LivegateError(f"training for {name}: {problem}") from None


def _trials(judge: Judge, dev: list[Example], test: list[Example], options: Options) -> dict[str, list[Trial]]:
    general, claims = (_unclaimed(test), _unclaimed(dev)), (judge.true_claims(test), judge.true_claims(dev))
    arms = {
        GENERAL: general,
        UNCLAIMED: (_unclaimed([example for example, _ in claims[0]]), general[1]),
        CLIENT: claims,
        IMPOSTOR: (judge.false_claims(test), claims[1]),
    }
    series = {
        name: _with_threshold(judge.attempts(tested), judge.attempts, tuning, options.threshold)
        for name, (tested, tuning) in arms.items()
    }
    for name in (GENERAL, CLIENT) if options.per_frame else ():
        series[name + PER_FRAME] = _with_threshold(judge.frames(arms[name][0]), judge.frames, arms[name][1], "eer")
    return series


def _with_threshold(
    trials: list[Trial], score: Callable[[list[Claim]], list[Trial]], development: list[Claim], threshold: str
) -> list[Trial]:
    """Without a dev split the model's threshold stays, which training took from its out-of-fold scores."""
    tuning = [trial for trial in score(development) if not trial.reason] if trials and threshold == "eer" else []
    live = np.array([trial.sample.live for trial in tuning])
    if len(set(live)) < 2:
        return trials
    # Clips and photos have thresholds of their own, so both are moved by one amount.
    shift = equal_error(np.array([trial.margin for trial in tuning]), live)[0]
    return [replace(trial, threshold=trial.threshold + shift) for trial in trials]


def _unclaimed(examples: list[Example]) -> list[Claim]:
    return [(example, "") for example in examples]


def _extracted(samples: Samples, recipe: Recipe, options: Options) -> dict[Sample, Example]:
    examples = extract(list(dict.fromkeys(samples)), recipe, options.detector, options.jobs)
    return {example.sample: example for example in examples}


def _shortened(recipe: Recipe, length: int) -> Recipe:
    if not recipe.least_frames <= length <= recipe.attempt.max_frames:
        raise LivegateError(
            f"an attempt of this recipe has {recipe.least_frames} to {recipe.attempt.max_frames} frames, not {length}"
        )
    return recipe.changed({"attempt": {"max_frames": length}})


def _notes(subject: Recipe | Model, tested: Samples, series: dict[str, list[Trial]], enrols: bool) -> list[str]:
    notes = []
    trained_on = subject.learned.about.get("cameras", []) if isinstance(subject, Model) else []
    if known := sorted({sample.camera for sample in tested} & set(trained_on)):
        notes.append(
            f"The model was trained on cameras of these names: {', '.join(known[:10])}. "
            "If it saw the same recordings, these figures are too good."
        )
    if not any(sample.recording for sample in tested):
        notes.append(
            "Each file was taken as a recording of its own. If some are cut from one recording, say so in a "
            "manifest's recording column, or these figures and their intervals are too good."
        )
    if enrols and not series[CLIENT]:
        notes.append("No client's model was used: the recipe has no client table, or no tested subject was enrolled.")
    return notes
