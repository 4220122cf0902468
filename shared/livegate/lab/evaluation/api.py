"""`livegate evaluate` as a function."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from livegate.errors import LivegateError
from livegate.lab.evaluation import outputs, protocols
from livegate.lab.evaluation.figures import Figures
from livegate.lab.evaluation.running import Options, run
from livegate.lab.manifest import read_samples
from livegate.lab.samples import selected
from livegate.models.model import Model
from livegate.models.recipe import Recipe, load_recipe


def evaluate(
    manifest: str | os.PathLike[str],
    out: str | os.PathLike[str],
    subject: str | Path | Recipe | Model = "default",
    protocol: str | None = None,
    *,
    test: str | os.PathLike[str] | None = None,
    only: Mapping[str, Sequence[str]] | None = None,
    folds: int = 5,
    threshold: Literal["model", "eer"] = "model",
    per_frame: bool = False,
    lengths: Sequence[int] = (),
    detector: str = "auto",
    jobs: int | None = None,
) -> Figures:
    """Tests a finished model, or trains and tests a recipe. Writes the three files, and returns the figures."""
    subject = subject if isinstance(subject, Recipe | Model) else load_recipe(subject)
    if protocol not in (None, *protocols.PROTOCOLS):
        raise LivegateError(f"the protocol must be one of {', '.join(protocols.PROTOCOLS)}")
    if isinstance(subject, Model) and (test or protocol not in (None, "splits", "clients")):
        raise LivegateError("this protocol trains a model for each split, so it needs a recipe and not a model")
    if test and protocol:
        raise LivegateError("a second data set to test on is a protocol of its own; name no other")
    if folds < 2:
        raise LivegateError("there must be at least 2 folds")
    samples = selected(read_samples(Path(manifest)), only or {})
    if test:
        protocol, splits = "across", protocols.across(samples, read_samples(Path(test)))
    elif isinstance(subject, Model) and not protocol:
        protocol, splits = "model", protocols.untrained(samples)
    else:
        protocol = protocol or protocols.hardest(samples)
        splits = protocols.PROTOCOLS[protocol](samples, folds)
    outputs.prepare(Path(out))
    evaluation = run(subject, splits, Options(threshold, per_frame, tuple(lengths), detector, jobs), protocol)
    outputs.save(evaluation, Path(out))
    return evaluation.figures
