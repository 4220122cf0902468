"""From labelled recordings to a model, with its fusion and threshold from data that its classifiers did not see."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace as replace_field

from livegate.errors import LivegateError
from livegate.lab.error_rates import equal_error
from livegate.lab.features import Example, extract
from livegate.lab.folds import grouped_folds
from livegate.lab.fusing import Scored, fit_fusion
from livegate.lab.heads import coded_rows, fit_head
from livegate.lab.manifest import read_samples
from livegate.lab.samples import Sample
from livegate.lab.simulated import has_enough_attacks, simulated_examples
from livegate.models import fitting
from livegate.models.evidence import Evidence
from livegate.models.fusion import Fusion
from livegate.models.model import Learned, Model
from livegate.models.model_file import save_model
from livegate.models.recipe import Recipe, load_recipe
from livegate.progress import tracked

_SEARCH_FOLDS = 10
_UNFUSED = Fusion({}, 0.0, 0.0, 0.0)


def train(
    manifest: str | os.PathLike[str],
    out: str | os.PathLike[str],
    recipe: str | Path | Recipe = "default",
    detector: str = "auto",
    jobs: int | None = None,
) -> Model:
    """Samples whose split is `test` or `enrol` are left out; those of `dev` only set the fusion and threshold."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    if Path(out).exists() and not Path(out).is_dir():
        raise LivegateError(f"{out} is a file; a model needs a folder")
    samples = [sample for sample in read_samples(Path(manifest)) if sample.split in ("", "train", "dev")]
    examples = extract(samples, recipe, detector, jobs)
    training = [example for example in examples if example.sample.split != "dev"]
    development = [example for example in examples if example.sample.split == "dev"]
    return save_model(fit(recipe, training, development, detector, jobs), Path(out))


def fit(
    recipe: Recipe,
    training: Sequence[Example],
    development: Sequence[Example] = (),
    detector: str = "auto",
    jobs: int | None = None,
) -> Model:
    """Without `development`, each fold of `training` is scored by a model that was fitted on the others.

    `detector` and `jobs` are for the recipe's simulation, which reads the samples' files.
    """
    if shared := {each.sample.origin for each in training} & {each.sample.origin for each in development}:
        raise LivegateError(f"recording {min(shared)} is in both the training and the development data")
    real, tried = ([example for example in part if example.evidence] for part in (training, development))
    undecided = Counter(str(example.reason) for example in [*training, *development] if not example.evidence)
    # Simulated attacks help to set the threshold only where real ones are too few for it.
    enough = recipe.simulation is None or has_enough_attacks(recipe.simulation, tried or real)
    usable = real + simulated_examples(recipe, real, detector, jobs)
    if len({example.sample.live for example in usable}) < 2:
        lost = f"; undecided: {dict(undecided)}" if undecided else ""
        needed = "live faces" if recipe.simulation else "both live faces and attacks"
        raise LivegateError(f"training needs usable samples of {needed}{lost}")

    def counts(example: Example) -> bool:
        return not example.simulated or not (enough or example.sample.live)

    model = _fit_heads(recipe, usable)
    if development:
        held_out = [(model, tried if enough else tried + simulated_examples(recipe, tried, detector, jobs))]
        unit = "split"
    else:
        held_out, unit = _out_of_fold(model.recipe, usable, [each.sample for each in usable if counts(each)])
    scored = _scores(held_out, counts, photo=False)
    fusion, error = fit_fusion(recipe, scored)
    judges_photos = bool(recipe.features(single_frame=True))
    figures = {"held_out_by": unit, "samples": len(scored), "eer": error, "simulated_attacks": not enough}
    learned = replace_field(
        model.learned,
        fusion=fusion,
        photo_fusion=fit_fusion(recipe, _scores(held_out, counts, True), True)[0] if judges_photos else None,
        client_threshold=_client_threshold(held_out) if recipe.fusion.clients == "alone" else None,
        about=_about(real, undecided) | {"simulated": len(usable) - len(real), "development": figures},
    )
    return replace(model, learned=learned)


def _out_of_fold(
    recipe: Recipe, examples: list[Example], to_balance: list[Sample]
) -> tuple[list[tuple[Model, list[Example]]], str]:
    """Each fold with a model of the others, and what the folds keep apart."""
    numbers, unit = grouped_folds(to_balance, recipe.fusion.folds, recipe.seed)
    fold_of = {sample.origin: number for sample, number in zip(to_balance, numbers, strict=True)}
    held_out = []
    for fold in tracked(sorted(set(numbers)), "folds"):
        rest, held = ([each for each in examples if (fold_of[each.sample.origin] == fold) == out] for out in (0, 1))
        held_out.append((_fit_heads(recipe, rest, recipe.fusion.clients == "alone"), held))
    return held_out, unit


def _fit_heads(recipe: Recipe, examples: list[Example], clients: bool = True) -> Model:
    """The model's recipe has what a grid search found in place of the request for one."""
    heads, cues = {}, {}
    for name, cue in recipe.cues.items():
        rows = coded_rows(name, cue, examples, recipe.seed)
        if cue.classifier.kind == "svm" and cue.classifier.search:
            folds, _ = grouped_folds([example.sample for example in examples], _SEARCH_FOLDS, recipe.seed)
            best = fitting.searched(cue.classifier, rows.values, rows.live, folds[rows.owner], recipe.seed)
            cue = cue.model_copy(update={"classifier": best.model_copy(update={"search": False})})
        heads[name], cues[name] = fit_head(cue, rows, examples, recipe.seed, clients), cue
    return Model(recipe.model_copy(update={"cues": cues}), Learned(heads, _UNFUSED))


def _scores(held_out: list[tuple[Model, list[Example]]], wanted: Callable[[Example], bool], photo: bool) -> Scored:
    """As a photo, a clip is its first frame."""
    scored = []
    for model, held in held_out:
        names = model.recipe.features(single_frame=photo)
        for example in filter(wanted, held):
            if example.evidence and names.keys() <= example.evidence.cues.keys():
                rows = {name: example.evidence.cues[name][: 1 if photo else None] for name in names}
                scored.append((example.sample.live, model.cue_scores(model.encode(Evidence(rows)).cues)))
    return scored


def _client_threshold(held_out: list[tuple[Model, list[Example]]]) -> float:
    """Each held-out subject is enrolled from one live recording, and claimed by the others and by the attacks."""
    scores, live = [], []
    for model, held in held_out:
        evidence = [
            (each.sample, each.evidence) for each in held if each.evidence and not each.simulated
        ]
        attacks = [(sample, found) for sample, found in evidence if not sample.live]
        for subject in sorted({sample.subject for sample, _ in evidence if sample.live} - {""}):
            own = [(sample, found) for sample, found in evidence if sample.subject == subject]
            first = next(sample.origin for sample, _ in own if sample.live)
            client = model.derive_client([found.cues for sample, found in own if sample.origin == first])
            trials = own if any(not sample.live for sample, _ in own) else own + attacks
            for sample, found in trials:
                if sample.origin != first and client.parts and set(client.parts) <= set(found.cues):
                    scores.append(model.client_score(client, model.encode(found)))
                    live.append(sample.live)
    if len(set(live)) < 2:
        raise LivegateError('fusion.clients = "alone" needs a `client` table, and subjects with two live recordings')
    return equal_error(np.array(scores), np.array(live))[0]


def _about(examples: list[Example], undecided: Counter[str]) -> dict[str, Any]:
    return {
        "live": sum(example.sample.live for example in examples),
        "attacks": dict(Counter(each.sample.attack_type or "attack" for each in examples if not each.sample.live)),
        "undecided": dict(undecided),
        "cameras": sorted({example.sample.camera for example in examples} - {""})[:1000],
        "videos": sorted({example.video or "" for example in examples} - {""})[:100],
        "libraries": {name: version(name) for name in ("livegate", "numpy", "scikit-learn")},
    }
