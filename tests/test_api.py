"""The Python API, as docs/python-api.md shows it."""

import io
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from livegate import Livegate, train
from livegate.bulk import enroll_all
from livegate.errors import EnrolmentError, MediaError
from livegate.stream.memory import MemoryTransport
from livegate_services import encoder, scorer, spectrum
from tests import clips


@pytest.fixture
def gate(model_dir):
    return Livegate(model_dir)


def test_a_path_and_an_open_file_get_the_same_score_on_any_thread(gate, live_clip, attack_clip):
    recordings = [live_clip, str(live_clip), io.BytesIO(live_clip.read_bytes()), attack_clip]
    with ThreadPoolExecutor(4) as pool:
        decisions = list(pool.map(gate.check, recordings))
    assert [decision.verdict for decision in decisions] == ["live", "live", "live", "spoof"]
    assert len({decision.score for decision in decisions[:3]}) == 1


def test_an_unreadable_file_is_named(gate, tmp_path):
    with pytest.raises(MediaError, match=r"absent\.mp4: No such file"):
        gate.check(tmp_path / "absent.mp4")


def test_a_decision_says_whether_the_clients_model_was_used(gate, live_clip):
    def use():
        decision = gate.check(live_clip, "ada")
        return decision.verdict, decision.client_model, decision.client_status

    assert use() == ("live", False, "not_enrolled")
    gate.enroll("ada", [live_clip])
    assert use() == ("live", True, "used")
    assert gate.forget("ada").was_enrolled
    assert use() == ("live", False, "not_enrolled")


def test_one_recording_need_not_be_in_a_list(gate, live_clip):
    for recording in (live_clip, str(live_clip), io.BytesIO(live_clip.read_bytes())):
        assert gate.enroll("ada", recording).attempts == 1


def test_a_refused_enrolment_says_why_and_keeps_the_earlier_one(gate, live_clip, attack_clip, tmp_path):
    earlier = gate.enroll("ada", [live_clip])
    tiny = clips.write(tmp_path / "tiny.mp4", clips.pictures(zoom=0.28))
    for recording, cause in ((attack_clip, "looks like a spoof"), (tiny, "face_too_small"), (tmp_path, "no pictures")):
        with pytest.raises(EnrolmentError, match=cause):
            gate.enroll("ada", [live_clip, recording])
    assert list(gate.clients()) == [earlier]


def test_an_enrolment_survives_retraining_with_another_codebook(gate, live_clip, manifest, quick_recipe, tmp_path):
    gate.enroll("ada", [live_clip])
    (tmp_path / "other.toml").write_text(quick_recipe.read_text().replace("size = 8", "size = 5"))
    retrained = train(manifest, tmp_path / "model", tmp_path / "other.toml")
    assert retrained.version != gate.model.version
    assert Livegate(retrained).check(live_clip, "ada").client_model


def test_without_a_model_the_promoted_one_counts_at_each_call(model_dir, model, live_clip):
    gate = Livegate()
    assert gate.publish(model_dir, promote=True) == gate.check(live_clip).model == model.version


def test_bulk_enrolment_goes_past_refusals_and_resumes(gate, live_clip, attack_clip, tmp_path):
    for name, clip in {"ada": live_clip, "eve": attack_clip, "Zoë": live_clip}.items():
        (tmp_path / "people" / name).mkdir(parents=True)
        shutil.copy(clip, tmp_path / "people" / name / "clip.MP4")

    def run():
        return {
            name: type(outcome) if name == "eve" else outcome for name, outcome in enroll_all(gate, tmp_path / "people")
        }

    assert run() == {"ada": "enrolled", "eve": EnrolmentError, "Zoë": "enrolled"}
    shutil.copy(live_clip, tmp_path / "people/ada/second.mp4")
    assert run() == {"ada": "enrolled", "eve": EnrolmentError, "Zoë": "unchanged"}


def test_replayed_files_score_as_in_check_and_are_followed(model_dir, live_clip, attack_clip, tmp_path, monkeypatch):
    monkeypatch.setenv("LIVEGATE_TIMING__FRESHNESS", "60")
    monkeypatch.setenv("LIVEGATE_MODEL", str(model_dir))
    gate, stop = Livegate(), threading.Event()
    gate.transport = transport = MemoryTransport(2)
    workers = [service.build(gate.settings, transport) for service in (spectrum, spectrum, encoder)]
    for worker in (*workers, scorer.build(gate.settings, transport, redis=False)):
        threading.Thread(target=worker.run, args=(stop,), daemon=True).start()
    followed = gate.follow()
    try:
        outcomes = dict(gate.replay([live_clip, attack_clip, tmp_path / "absent.mp4"], ["east", "west"], paced=False))
    finally:
        stop.set()
    assert isinstance(outcomes.pop(tmp_path / "absent.mp4"), MediaError)
    assert {path: each.score for path, each in outcomes.items()} == {path: gate.check(path).score for path in outcomes}
    assert next(followed) in outcomes.values()
