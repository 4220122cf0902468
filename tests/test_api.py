from livegate import Livegate


def test_check_tells_the_classes_apart(model_dir, live_clip, attack_clip):
    gate = Livegate(model_dir)
    assert [gate.check(clip).verdict for clip in (live_clip, attack_clip)] == ["live", "spoof"]
    gate.enroll("ann", [live_clip])
    assert gate.check(live_clip, "ann").client_model
