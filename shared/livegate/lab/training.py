"""From labelled recordings to a model, with its fusion and threshold from data that its classifiers did not see."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace as replace_field
from scipy.optimize import minimize
from scipy.special import expit

from livegate.arrays import Array, Floats
from livegate.errors import LivegateError
from livegate.lab.error_rates import equal_error
from livegate.lab.features import Example, extract
from livegate.lab.folds import grouped_folds
from livegate.lab.heads import coded_rows, fit_head
from livegate.lab.manifest import read_samples
from livegate.models import fitting
from livegate.models.fusion import Fusion
from livegate.models.model import Learned, Model
from livegate.models.model_file import save_model
from livegate.models.recipe import Recipe, load_recipe
from livegate.progress import tracked

log = logging.getLogger(__name__)
_SEARCH_FOLDS = 10
_RIDGE = 1e-2  # keeps fusion weights finite when development scores separate the classes
_UNFUSED = Fusion({}, 0.0, 0.0, 0.0)

Scored = list[tuple[Example, dict[str, float]]]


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
    return save_model(fit(recipe, training, development), Path(out))


def fit(recipe: Recipe, training: Sequence[Example], development: Sequence[Example] = ()) -> Model:
    """Without `development`, each fold of `training` is scored by a model that was fitted on the others."""
    if shared := {each.sample.origin for each in training} & {each.sample.origin for each in development}:
        raise LivegateError(f"recording {min(shared)} is in both the training and the development data")
    usable = [example for example in training if example.evidence]
    undecided = Counter(str(example.reason) for example in [*training, *development] if not example.evidence)
    if len({example.sample.live for example in usable}) < 2:
        lost = f"; undecided: {dict(undecided)}" if undecided else ""
        raise LivegateError(f"training needs usable samples of both live faces and attacks{lost}")
    model = _fit_heads(recipe, usable)
    held_out = [(model, [example for example in development if example.evidence])]
    unit = "split"
    if not development:
        folds, unit = grouped_folds([example.sample for example in usable], recipe.fusion.folds, recipe.seed)
        held_out = []
        for fold in tracked(sorted(set(folds)), "folds"):
            rest, held = ([usable[index] for index in np.flatnonzero(part)] for part in (folds != fold, folds == fold))
            held_out.append((_fit_heads(model.recipe, rest, recipe.fusion.clients == "alone"), held))
    scored = [
        (example, judge.cue_scores(judge.encode(example.evidence).cues))
        for judge, held in held_out
        for example in held
        if example.evidence
    ]
    fusion, error = _fit_fusion(recipe, list(recipe.cues), scored)
    single = list(recipe.features(single_frame=True))
    learned = replace_field(
        model.learned,
        fusion=fusion,
        photo_fusion=_fit_fusion(recipe, single, scored)[0] if single else None,
        client_threshold=_client_threshold(held_out) if recipe.fusion.clients == "alone" else None,
        about=_about(usable, undecided) | {"development": {"held_out_by": unit, "samples": len(scored), "eer": error}},
    )
    return replace(model, learned=learned)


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


def _fit_fusion(recipe: Recipe, names: list[str], scored: Scored) -> tuple[Fusion, float]:
    complete = [
        (example.sample.live, [cues[name] for name in names]) for example, cues in scored if set(names) <= set(cues)
    ]
    if len({live for live, _ in complete}) < 2:
        raise LivegateError("the development data needs usable samples of both live faces and attacks")
    live, table = np.array([live for live, _ in complete]), np.array([row for _, row in complete])
    learns = recipe.fusion.method == "learned" and len(names) > 1
    weights, bias = _logistic_weights(table, live) if learns else (np.ones(len(names)), 0.0)
    scores = table @ weights + bias
    threshold, error = equal_error(scores, live)
    spread = max(0.0, float(scores[live].mean() - scores[~live].mean()) / 2)
    return Fusion(dict(zip(names, weights.tolist(), strict=True)), bias, threshold, spread), error


def _logistic_weights(table: Floats, live: Array) -> tuple[Floats, float]:
    """Log-odds at equal priors. No weight is negative: a cue that says `live` never counts against a face."""
    mean, deviation = table.mean(axis=0), np.maximum(table.std(axis=0), 1e-9)
    design = np.column_stack([(table - mean) / deviation, np.ones(len(table))])
    signs, shares = np.where(live, 1.0, -1.0), np.where(live, 0.5 / live.sum(), 0.5 / (~live).sum())
    ridge = np.append(np.full(table.shape[1], _RIDGE), 0.0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (design @ weights)
        value = shares @ np.logaddexp(0, -margins) + ridge @ weights**2 / 2
        return value, ridge * weights - design.T @ (shares * signs * expit(-margins))

    bounds = [(1e-3, None)] * table.shape[1] + [(None, None)]
    found = minimize(loss, np.ones(design.shape[1]), jac=True, bounds=bounds).x
    return found[:-1] / deviation, float(found[-1] - found[:-1] @ (mean / deviation))


def _client_threshold(held_out: list[tuple[Model, list[Example]]]) -> float:
    """Each held-out subject is enrolled from one live recording, and claimed by the others and by the attacks."""
    scores, live = [], []
    for model, held in held_out:
        evidence = [(example.sample, example.evidence) for example in held if example.evidence]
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
