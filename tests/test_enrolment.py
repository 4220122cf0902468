import cv2
import pytest

from livegate import Livegate
from livegate.enrolment import enrolment_from
from livegate.errors import EnrolmentError
from livegate.models.model import Judgement, Model
from tests import clips


def text_file(path):
    path.write_text("not a video")
    return path


UNFIT = {
    "looks like a spoof": lambda path: clips.write(path, clips.pictures(False, 3)),
    "face_too_small": lambda path: clips.write(path, clips.pictures(True, 3, zoom=0.33)),
    "no_face": lambda path: clips.write(path, clips.empty_scene()),
    "too_few_frames": lambda path: clips.write(path, clips.pictures(True, 3, 4)),
    "blurred": lambda path: clips.write(path, [cv2.GaussianBlur(each, (0, 0), 5) for each in clips.pictures(True, 3)]),
    "refused": text_file,
}


@pytest.mark.parametrize("cause", UNFIT)
def test_an_unfit_recording_is_named_with_the_cause_and_the_earlier_enrolment_stays(model, live_clip, tmp_path, cause):
    gate = Livegate(model)
    earlier = gate.enroll("ann", [live_clip])
    with pytest.raises(EnrolmentError, match=rf"unfit\.mp4.*{cause}"):
        gate.enroll("ann", [live_clip, UNFIT[cause](tmp_path / "unfit.mp4")])
    assert list(gate.clients()) == [earlier]
    assert gate.check(live_clip, "ann").client_model


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory):
    """Four attempts."""
    return clips.write(tmp_path_factory.mktemp("long") / "long.mp4", clips.pictures(True, 5, 140), keyframes=36)


@pytest.mark.parametrize(
    ("margins", "kept"),
    [([1, 1, 1, 1], 4), ([1, -0.1, 1, 1], 3), ([1, -0.1, -0.1, 1], None), ([1, 1, 1, -1], None)],
)
def test_a_long_recording_may_fail_narrowly_now_and_then(model, long_clip, monkeypatch, margins, kept):
    scores = (margin * model.learned.fusion.spread for margin in margins)
    monkeypatch.setattr(Model, "judge", lambda *_, threshold: Judgement(next(scores), 0, {}))
    arguments = [long_clip], model, Livegate(model).detector, None
    if kept:
        assert len(enrolment_from(*arguments).attempts) == kept
    else:
        with pytest.raises(EnrolmentError, match="looks like a spoof"):
            enrolment_from(*arguments)
