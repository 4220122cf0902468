from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from livegate.errors import LivegateError
from livegate.lab.evaluation import protocols
from livegate.lab.samples import Sample, selected


def data_set(seed=0):
    """Recordings of one to three clips each; some attacks show nobody known."""
    rng, samples = np.random.default_rng(seed), []
    for number in range(60):
        kind = ("", "print", "", "screen", "", "mask")[number % 6]
        subject = "" if kind and rng.random() < 0.3 else f"s{rng.integers(7)}"
        facts = kind, subject, f"c{rng.integers(4)}", str(rng.choice([2, 9, 10])), f"r{number}"
        samples += [Sample(Path(f"{number}-{clip}"), not kind, *facts) for clip in range(rng.integers(1, 4))]
    return samples


def values(samples, column):
    return {getattr(sample, column) for sample in samples} - {""}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("protocol", "column"),
    [("cameras", "camera"), ("subjects", "subject"), ("recordings", "recording"), ("attacks", "attack_type")],
)
def test_each_sample_is_tested_once_on_what_training_did_not_see(protocol, column, seed):
    samples = data_set(seed)
    splits = protocols.PROTOCOLS[protocol](samples, 3)
    assert sorted(each.path for split in splits for each in split.test) == sorted(each.path for each in samples)
    for split in splits:
        assert not values(split.train, column) & values(split.test, column)
        assert len(split.train) + len(split.test) == len(samples)
        assert protocol != "recordings" or values(split.train, "camera") >= values(split.test, "camera")


@pytest.mark.parametrize("seed", range(5))
def test_clients_enrol_from_their_first_session_and_are_strangers_to_training(seed):
    samples = data_set(seed)
    for split in protocols.by_client(samples, 3):
        assert not values(split.train, "subject") & values([*split.test, *split.enrol], "subject")
        for each in split.enrol:
            first = min(int(other.session) for other in samples if other.subject == each.subject and other.live)
            assert (each.live, int(each.session)) == (True, first)
            assert (each.subject, each.session) not in {(other.subject, other.session) for other in split.test}


@pytest.mark.parametrize("other", ["train", "", "dev", "enrol"])
def test_a_recording_on_two_sides_is_refused(other):
    samples = [Sample(Path(split), True, recording="r1", split=split) for split in (other, "test")]
    with pytest.raises(LivegateError, match="recording r1 would be in both"):
        protocols.given(samples)


def test_a_recording_under_two_cameras_or_in_two_data_sets_is_refused():
    samples = data_set()
    with pytest.raises(LivegateError, match="recording r0 would be in both"):
        protocols.by_camera([*samples, replace(samples[0], path=Path("other"), camera="c9")])
    with pytest.raises(LivegateError, match="recording r0 would be in both"):
        protocols.across(samples, [replace(samples[0], path=Path("other"))])


def test_a_copied_file_is_refused(tmp_path):
    for name, content in {"a": "same", "b": "diff", "c": "same"}.items():
        (tmp_path / name).write_text(content)
    a, b, c = (Sample(tmp_path / name, True) for name in "abc")
    protocols.refuse_copies([protocols.Split("fine", [a, c], [b])])
    with pytest.raises(LivegateError, match="c would be tested, but it is a copy of"):
        protocols.refuse_copies([protocols.Split("leaks", [a, b], [c])])


@pytest.mark.parametrize(("protocol", "column"), [("cameras", "camera"), ("subjects", "subject")])
def test_a_missing_column_is_named(protocol, column):
    with pytest.raises(LivegateError, match=f"needs the {column} of each sample"):
        protocols.PROTOCOLS[protocol]([replace(each, **{column: ""}) for each in data_set()], 3)


def test_the_default_is_the_strictest_that_the_data_allows():
    samples = data_set()
    nameless = [replace(each, camera="") for each in samples]
    bare = [replace(each, subject="") for each in nameless]
    assert [protocols.hardest(each) for each in (samples, nameless, bare)] == ["cameras", "subjects", "recordings"]
    assert protocols.hardest([*samples, Sample(Path("t"), True, split="test")]) == "splits"


def test_choosing_samples():
    chosen = selected(data_set(), {"camera": ["C1", "c2"], "attack_type": ["print"]})
    assert (values(chosen, "camera"), values(chosen, "attack_type")) == ({"c1", "c2"}, {"print"})
    assert any(each.live for each in chosen)
    with pytest.raises(LivegateError, match="no sample has the camera 'c7'"):
        selected(data_set(), {"camera": ["c1", "c7"]})
