import csv
from dataclasses import replace
from pathlib import Path

import pytest

from livegate import Livegate
from livegate.errors import LivegateError
from livegate.lab import training
from livegate.lab.evaluation.factorial import FACTORS, factorial, variant
from livegate.lab.features import extract
from livegate.lab.manifest import read_samples
from livegate.lab.samples import Sample
from livegate.models.model_file import save_model
from livegate.models.recipe import load_recipe

SMALL = {"features": {"window": 64, "frames": 8, "count": 20}, "codebook": {"size": 4}, "classifier": {"search": False}}
RECIPE = load_recipe("cubes").changed({"cues": {"cubes": SMALL}, "attempt": {"face": False, "max_frames": 8}})


@pytest.mark.parametrize("factor", FACTORS)
def test_each_level_trains_saves_and_is_served(manifest, tmp_path, factor):
    samples, served = read_samples(manifest)[:7], []
    for level in ("3", "5") if factor == "size" else map(str, FACTORS[factor][2]):
        recipe = variant(RECIPE, {"kernel": "chi-square"} | {factor: level})
        *known, new = extract(samples, recipe, jobs=1)
        model = training.fit(recipe, known[:4], known[4:])
        save_model(model, tmp_path / level)
        served.append(Livegate(tmp_path / level).check(new.sample.path).score)
        assert served[-1] == pytest.approx(model.judge(model.encode(new.evidence)).score)
    assert len(set(served)) > len(served) / 2


def test_a_stopped_experiment_goes_on_and_never_reads_the_test_split(manifest, tmp_path, monkeypatch):
    samples = [replace(each, split="dev" if each.camera == "c1" else "train") for each in read_samples(manifest)[:16]]
    samples.append(Sample(Path("absent.mp4"), True, split="test"))
    fits, fit = [], training.fit

    def counted(*arguments):
        fits.append(arguments)
        if len(fits) == 4:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(training, "fit", counted)
    arguments = samples, tmp_path, RECIPE, {"words": [], "size": ["2", "4"]}, 2
    with pytest.raises(KeyboardInterrupt):
        factorial(*arguments, jobs=1)
    result = factorial(*arguments, jobs=1)
    assert (len(fits), result["runs"], result["anova"]["unexplained"]["df"]) == (9, 8, 4)
    with (tmp_path / "runs.csv").open() as file:
        random = [float(row["auc"]) for row in csv.DictReader(file) if row["words"] == "random"]
    assert result["means"]["words"]["random"] == pytest.approx(sum(random) / 4)
    factorial(samples[1:], *arguments[1:], jobs=1)
    assert len(fits) == 17


def test_the_command_prints_the_analysis(command, manifest, tmp_path):
    changes = "attempt.face=false", "cues.cubes.classifier.search=false", "cues.cubes.features.window=64"
    words = [word for change in (*changes, "cues.cubes.codebook.size=4") for word in ("--set", change)]
    result = command("factorial", manifest, "--out", tmp_path, "--factor", "residual", "--repeats", 2, *words)
    assert all(text in result.stdout for text in ("| residual    | 1 ", "| unexplained | 2 ", "Best of 4 runs"))


@pytest.mark.parametrize("factors", [{"colour": []}, {"measure": ["xx"]}, {"size": ["many"]}, {"region": ["edge"]}])
def test_a_wrong_factor_is_refused_before_any_work(tmp_path, factors):
    with pytest.raises(LivegateError, match=next(iter(factors))):
        factorial([], tmp_path, RECIPE, factors)
