"""Ways to divide samples into what a model learns from and what it is tested on."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from livegate.errors import LivegateError
from livegate.lab.samples import Sample

Samples = Sequence[Sample]


@dataclass(frozen=True)
class Split:
    """Cannot be made with one recording on two sides."""

    name: str
    train: Samples
    test: Samples
    dev: Samples = ()
    enrol: Samples = ()

    def __post_init__(self) -> None:
        if not self.test:
            raise LivegateError(f"{self.name}: there are no samples to test on")
        sides = {"training": self.train, "development": self.dev, "enrolment": self.enrol, "test": self.test}
        for (one, these), (other, those) in combinations(sides.items(), 2):
            if (one, other) != ("training", "enrolment") and (leak := _shared(these, those)):
                raise LivegateError(f"{self.name}: {leak} would be in both the {one} and the {other} data")

    @property
    def samples(self) -> list[Sample]:
        return [*self.train, *self.dev, *self.enrol, *self.test]


def given(samples: Samples, folds: int = 0) -> list[Split]:
    """A sample without a split trains, as it does in `livegate train`."""
    if not (test := _in(samples, "test")):
        raise LivegateError("protocol splits needs samples whose split is test")
    return [Split("given splits", _in(samples, "train", ""), test, _in(samples, "dev"), _in(samples, "enrol"))]


def by_camera(samples: Samples, folds: int = 0) -> list[Split]:
    samples = _trials(samples)
    cameras = _values(samples, "camera", "protocol cameras")
    return [_holding_out(camera, samples, {each for each in samples if each.camera == camera}) for camera in cameras]


def by_subject(samples: Samples, folds: int) -> list[Split]:
    """An attack that shows no known subject goes with its recording."""
    samples = _trials(samples)
    _values([sample for sample in samples if sample.live], "subject", "protocol subjects")
    return _folds(samples, dealt(samples, _person, folds))


def by_recording(samples: Samples, folds: int) -> list[Split]:
    """Each camera's recordings are spread over the folds, so that training knows the camera if it can."""
    samples = _trials(samples)
    return _folds(samples, dealt(samples, lambda sample: sample.origin, folds))


def by_attack_type(samples: Samples, folds: int = 0) -> list[Split]:
    """Given splits are kept. Without them, each type is tested beside its own share of the live samples."""
    kinds = _values([sample for sample in samples if not sample.live], "attack_type", "protocol attacks")
    if _in(samples, "test"):
        return [with_attacks(given(samples)[0], kind, set(kinds) - {kind}, {kind}) for kind in kinds]
    samples = _trials(samples)
    shares = dealt([sample for sample in samples if sample.live], _person, len(kinds))
    shares += [set()] * (len(kinds) - len(shares))
    return [
        _holding_out(kind, samples, live | {each for each in samples if each.attack_type == kind})
        for kind, live in zip(kinds, shares, strict=True)
    ]


def by_client(samples: Samples, folds: int) -> list[Split]:
    """Clients enrol from their first session (or recording) and are tested on the rest; training never sees them."""
    if _in(samples, "enrol"):
        return given(samples)
    visits = defaultdict[str, dict[str, None]](dict)
    for sample in sorted(samples, key=lambda sample: (len(sample.session), sample.session)):
        if sample.live and sample.subject:
            visits[sample.subject][_visit(sample)] = None
    if not (first := {subject: next(iter(seen)) for subject, seen in visits.items() if len(seen) > 1}):
        raise LivegateError("protocol clients needs an enrol split, or subjects who are live in two sessions")
    folds = min(folds, max(2, len(first) // 2))  # two to a fold, so that each can claim to be the other
    clients = dealt([each for each in samples if each.subject in first], _person, folds)
    unnamed = dealt([each for each in samples if not (each.subject or each.live)], _person, len(clients))
    splits = []
    for number, held in enumerate(clients):
        held = held.union(*unnamed[number : number + 1])
        early = {each for each in held if _visit(each) == first.get(each.subject)}
        train, test = [each for each in samples if each not in held], _among(samples, held - early)
        splits.append(Split(f"fold {number + 1}", train, test, (), [s for s in _among(samples, early) if s.live]))
    return splits


def across(source: Samples, target: Samples) -> list[Split]:
    """Trains on one data set, and tests on the other's test split or else on all of it."""
    train = _in(source, "train", "", "test")
    return [Split("across data sets", train, _in(target, "test") or _trials(target), _in(source, "dev"))]


def untrained(samples: Samples, folds: int = 0) -> list[Split]:
    """For a finished model. If there are splits, it is taken to have been trained on them."""
    return given(samples) if _in(samples, "test") else [Split("all", (), _trials(samples), (), _in(samples, "enrol"))]


PROTOCOLS: dict[str, Callable[[Samples, int], list[Split]]] = {
    "splits": given,
    "cameras": by_camera,
    "subjects": by_subject,
    "recordings": by_recording,
    "attacks": by_attack_type,
    "clients": by_client,
}


def hardest(samples: Samples) -> str:
    """The given splits, or else the strictest protocol that leaves enough to train on."""
    if _in(samples, "test"):
        return "splits"
    for name, column in (("cameras", "camera"), ("subjects", "subject")):
        live, attacks = ({getattr(each, column) for each in samples if each.live == side} for side in (True, False))
        if "" not in live and len(live) > 2 and (column == "subject" or ("" not in attacks and len(attacks) > 2)):
            return name
    return "recordings"


def with_attacks(split: Split, name: str, known: set[str], tested: set[str]) -> Split:
    def only(samples: Samples, kinds: set[str]) -> Samples:
        return [sample for sample in samples if sample.live or sample.attack_type in kinds]

    return Split(name, only(split.train, known), only(split.test, tested), only(split.dev, known), split.enrol)


def dealt(samples: Samples, group: Callable[[Sample], str], most: int) -> list[set[Sample]]:
    """Whole groups, dealt round like cards in order of class and camera, so that each fold gets some of each."""
    members = defaultdict[str, list[Sample]](list)
    for sample in samples:
        members[group(sample)].append(sample)

    def order(name: str) -> tuple[list[bool], str, str]:
        return sorted({each.live for each in members[name]}), min(each.camera for each in members[name]), name

    names = sorted(members, key=order)
    return [{each for name in names[start::most] for each in members[name]} for start in range(min(most, len(names)))]


def refuse_copies(splits: Sequence[Split]) -> None:
    """The same file under two names is one recording too."""
    files = {each.path: each.path.stat().st_size for split in splits for each in split.samples if each.path.is_file()}
    sizes, contents = Counter(files.values()), dict[Path, str]()
    for path in (path for path, size in files.items() if sizes[size] > 1):
        with path.open("rb") as file:
            contents[path] = hashlib.file_digest(file, "sha256").hexdigest()
    for split in splits:
        seen = {contents.get(each.path): each.path for each in (*split.train, *split.dev, *split.enrol)}
        for sample in split.test:
            if sample.path in contents and (twin := seen.get(contents[sample.path])):
                raise LivegateError(f"{split.name}: {sample.path} would be tested, but it is a copy of {twin}")


def _shared(these: Samples, those: Samples) -> str | None:
    both = {sample.origin for sample in these} & {sample.origin for sample in those}
    return f"recording {min(both)}" if both else None


def _in(samples: Samples, *splits: str) -> list[Sample]:
    return [sample for sample in samples if sample.split in splits]


def _trials(samples: Samples) -> list[Sample]:
    return [sample for sample in samples if sample.split != "enrol"]


def _among(samples: Samples, chosen: set[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample in chosen]


def _person(sample: Sample) -> str:
    return f"subject {sample.subject}" if sample.subject else f"recording {sample.origin}"


def _visit(sample: Sample) -> str:
    return sample.session or sample.origin


def _values(samples: Samples, column: str, user: str) -> list[str]:
    if lacking := next((sample for sample in samples if not getattr(sample, column)), None):
        raise LivegateError(f"{user} needs the {column} of each sample, and {lacking.path.name} has none")
    if len(values := sorted({getattr(sample, column) for sample in samples})) < 2:
        raise LivegateError(f"{user} needs samples with at least two values of {column}")
    return values


def _holding_out(name: str, samples: Samples, held: set[Sample]) -> Split:
    return Split(name, [sample for sample in samples if sample not in held], _among(samples, held))


def _folds(samples: Samples, folds: list[set[Sample]]) -> list[Split]:
    return [_holding_out(f"fold {number}", samples, held) for number, held in enumerate(folds, 1)]
