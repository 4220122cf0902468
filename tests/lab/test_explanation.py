import cv2
import pytest

from livegate import Livegate
from livegate.errors import LivegateError
from livegate.lab.explanation import explanation, write_explanation
from tests import clips


def test_the_bars_add_up_to_the_score(model, attack_clip):
    gate = Livegate(model)
    decision = gate.check(attack_clip)
    figure = explanation(attack_clip, decision, model, gate.detector)
    assert figure.get_suptitle().startswith("spoof")
    assert sum(bar.get_width() for bar in figure.axes[-1].patches) == pytest.approx(decision.score)


def test_an_undecided_attempt_shows_its_reason(model, tmp_path):
    gate, path = Livegate(model), clips.write(tmp_path / "wall.mp4", clips.empty_scene(size=(176, 144)))
    figure = explanation(path, gate.check(path), model, gate.detector)
    assert "no_face" in figure.get_suptitle()
    assert figure.axes[0].get_title() == "No face found"


def test_pictures_are_private_and_replace_nothing(model, tmp_path):
    gate, photo = Livegate(model), tmp_path / "photo.png"
    cv2.imwrite(str(photo), clips.pictures(count=1)[0][..., ::-1])
    arguments = photo, gate.check(photo), model, gate.detector
    written = [write_explanation(*arguments, tmp_path) for _ in range(2)]
    assert [path.name for path in written] == ["photo.png.png", "photo.png-2.png"]
    assert {(path.stat().st_mode & 0o777, cv2.imread(str(path)).shape) for path in written} == {(0o600, (420, 1500, 3))}
    with pytest.raises(LivegateError, match="cannot write an explanation"):
        write_explanation(*arguments, photo / "inside")
