"""The tables of docs/accuracy.md and docs/enrolment.md."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchmarks.accuracy.changes import CHANGES, changed_manifest
from benchmarks.accuracy.footage import CANDIDATES, CODECS, DEFAULT, DETECTORS, Footage, trials
from benchmarks.accuracy.tables import Table, by_camera, rates
from livegate.lab import training
from livegate.lab.evaluation.trials import Judge, Trial
from livegate.lab.features import Example
from livegate.models.model import Model

Tables = Iterator[tuple[str, Table]]
_NUAA = "nuaa.csv"
_MINIFASNET = ("minifasnet-v2", "minifasnet-v1se")
_CUE_SETS = {
    "default": (*DEFAULT.cues,),
    "backbone alone": ("backbone",),
    "cubes alone": ("cubes",),
    "default and LBP": (*DEFAULT.cues, "lbp"),
    "default and LBP-TOP": (*DEFAULT.cues, "lbp-top"),
    "default and MiniFASNet": (*DEFAULT.cues, *_MINIFASNET),
    "surroundings hidden": ("face-only", "cubes"),
}


def webcams(footage: Footage) -> Tables:
    series = {}
    for codec, manifest in CODECS.items():
        for name, detector in DETECTORS.items():
            series[f"{codec}, {name}"] = footage.left_out(footage.examples(manifest, DEFAULT, detector))
        series[f"{codec}, peer"] = footage.peer(manifest)
    yield "Each camera left out", rates(series)
    yield "By camera", by_camera(series)


def cues(footage: Footage) -> Tables:
    examples = footage.webcams(CANDIDATES)
    yield "What each cue adds", rates({name: footage.left_out(examples, each) for name, each in _CUE_SETS.items()})


def changes(footage: Footage) -> Tables:
    series = {}
    for name in CHANGES:
        manifest = changed_manifest(footage.folder / CODECS["JPEG"], name, footage.out)
        series[name], series[f"{name}, peer"] = footage.left_out(footage.examples(manifest)), footage.peer(manifest)
    yield "Other formats", rates(series)


def nuaa(footage: Footage) -> Tables:
    found = {
        name: trials(footage.starter, footage.examples(_NUAA, footage.starter.recipe, detector))
        for name, detector in DETECTORS.items()
    }
    cue_set = _CUE_SETS["default and MiniFASNet"]
    recipe = CANDIDATES.model_copy(update={"cues": {name: CANDIDATES.cues[name] for name in cue_set}})
    model = training.fit(recipe, footage.webcams(recipe), (), "yunet", footage.jobs)
    series = found | {"YuNet, with MiniFASNet": trials(model, footage.examples(_NUAA, recipe))}
    series["peer"] = footage.peer(_NUAA)
    for session in "123":
        for name in (*DETECTORS, "peer"):
            series[f"session {session}, {name}"] = [each for each in series[name] if each.sample.session == session]
    yield "NUAA", rates(series)


def clients(footage: Footage) -> Tables:
    """Only what the general model accepts is enrolled, as in the product."""
    series = defaultdict[str, list[Trial]](list)

    def compare(name: str, model: Model, enrolment: list[Example], claims: list[tuple[Example, str]]) -> None:
        accepted = [each for each, trial in zip(enrolment, trials(model, enrolment), strict=True) if trial.margin >= 0]
        claims = [claim for claim in claims if claim[1] in {each.sample.subject for each in accepted}]
        series[f"{name}, general"] += Judge(model, "").attempts(claims)
        series[f"{name}, enrolled"] += Judge(model, "", accepted).attempts(claims)

    stills = footage.examples(_NUAA, footage.starter.recipe)
    first = [each for each in stills if each.sample.session == "1" and each.sample.live]
    compare(
        "NUAA", footage.starter, first, [(each, each.sample.subject) for each in stills if each.sample.session != "1"]
    )
    clips = footage.webcams()
    for camera, draft in footage.drafts.items():
        own, model = [each for each in clips if each.sample.camera == camera], draft.fused(DEFAULT.cues)
        for subject, origin in sorted({(each.sample.subject, each.sample.origin) for each in own if each.sample.live}):
            others = [each for each in own if each.sample.origin != origin]
            claims = [(each, subject) for each in others if not each.sample.live or each.sample.subject == subject]
            compare("Webcams", model, [each for each in own if each.sample.origin == origin], claims)
    yield "Enrolment", rates(series)


def little_data(footage: Footage) -> Tables:
    clips = footage.examples(CODECS["H.264"])
    cameras = sorted({each.sample.camera for each in clips})
    series = defaultdict[str, list[Trial]](list)

    def add(name: str, taught: Sequence[Example], tested: Sequence[Example]) -> None:
        series[name] += trials(training.fit(DEFAULT, taught, (), "yunet", footage.jobs), tested)

    for half in (cameras[::2], cameras[1::2]):
        taught, tested = ([each for each in clips if (each.sample.camera in half) == part] for part in (True, False))
        add("half the cameras", taught, tested)
        add("their live clips alone", [each for each in taught if each.sample.live], tested)
    for camera in ("cam04", "cam10"):  # those with attacks and more than two live recordings
        own = [each for each in clips if each.sample.camera == camera]
        firsts = {each.sample.origin: each for each in reversed(own) if each.sample.live and each.evidence}
        taught = list(firsts.values())[-2:]
        origins = {each.sample.origin for each in taught}
        model = training.fit(DEFAULT, taught, (), "yunet", footage.jobs)
        later, elsewhere = (
            [each for each in own if each.sample.origin not in origins],
            [each for each in clips if each.sample.camera != camera],
        )
        series["two live clips, the same camera"] += trials(model, later)
        series["two live clips, other cameras"] += trials(model, elsewhere)
    yield "Training on little", rates(series)
