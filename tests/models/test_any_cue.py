"""Each classifier and client model on each of the papers' cues, through training and the model file."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from livegate.lab.features import extract
from livegate.lab.manifest import read_samples
from livegate.lab.training import fit
from livegate.models.evidence import Evidence
from livegate.models.model_file import load_model, save_model
from livegate.models.recipe import Recipe

CUES = {
    "cubes": {
        "features": {"kind": "cubes", "window": 96, "frames": 8, "count": 40},
        "codebook": {"size": 8, "sigma": 0.1},
    },
    "lbp": {"features": {"kind": "lbp"}},
    "lbp-top": {"features": {"kind": "lbp-top"}},
    "motion": {"features": {"kind": "motion"}},
}
MIXTURES = {"real_components": 2, "attack_components": 2}


@pytest.fixture(scope="module")
def examples(manifest):
    return extract(read_samples(manifest), Recipe(cues=CUES), jobs=1)


def trained(examples, folder, cue, fusion=None, **settings):
    """The model as fitted, as read back, and the examples of the camera that it did not see."""
    recipe = Recipe(cues={cue: CUES[cue] | settings}, fusion=fusion or {})
    training, development, test = ([each for each in examples if each.sample.camera == f"c{n}"] for n in range(3))
    model = fit(recipe, training + development) if fusion else fit(recipe, training, development)
    save_model(model, folder)
    return model, load_model(folder), test


def scores(model, cue, test, client=None):
    own = [Evidence({cue: each.evidence.cues[cue]}) for each in test]
    return [model.judge(model.encode(evidence), client).score for evidence in own]


@pytest.mark.parametrize("cue", CUES)
@pytest.mark.parametrize("kind", ["svm", "gmm", "pls", "logistic", "ridge"])
def test_a_general_classifier_scores_the_same_once_reloaded(examples, tmp_path, cue, kind):
    model, reloaded, test = trained(examples, tmp_path, cue, classifier={"kind": kind} | MIXTURES)
    assert scores(reloaded, cue, test) == pytest.approx(scores(model, cue, test), rel=1e-6)
    assert np.ptp(scores(model, cue, test)) > 0
    if cue.startswith("lbp"):  # generated attacks differ in texture only
        assert roc_auc_score([each.sample.live for each in test], scores(reloaded, cue, test)) > 0.9


@pytest.mark.parametrize("cue", CUES)
@pytest.mark.parametrize("kind", ["svm", "gmm"])
def test_a_client_classifier_scores_the_same_once_reloaded(examples, tmp_path, cue, kind):
    *models, test = trained(examples, tmp_path, cue, {"clients": "alone"}, client={"kind": kind} | MIXTURES)
    enrolment = [next(each.evidence.cues for each in test if each.sample.live)]
    first, again = (scores(model, cue, test, model.derive_client(enrolment)) for model in models)
    assert again == pytest.approx(first, rel=1e-5)
    assert first != pytest.approx(scores(models[0], cue, test))


def test_a_searched_svm_is_saved_with_what_the_search_found(examples, tmp_path):
    model, reloaded, test = trained(examples, tmp_path, "lbp", classifier={"kind": "svm", "search": True})
    found = reloaded.recipe.cues["lbp"].classifier
    assert not found.search
    assert found.gamma == reloaded.learned.heads["lbp"].classifier.gamma != 1 / 59
    assert scores(reloaded, "lbp", test) == pytest.approx(scores(model, "lbp", test))
