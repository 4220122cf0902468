"""The second paper's features against scikit-image, SciPy and cases worked by hand."""

import numpy as np
from scipy.ndimage import zoom
from skimage.feature import local_binary_pattern

from livegate.cues.base import View
from livegate.cues.lbp import Lbp, normalised_face
from livegate.cues.lbp_top import LbpTop
from livegate.cues.motion import Motion
from livegate.video.box import Box
from livegate.video.picture import BT601, Picture
from tests import clips


def grey_picture(grey):
    return Picture((grey, np.full_like(grey, 128), np.full_like(grey, 128)), BT601)


def described(cue, greys, face):
    digests, previous = [], ()
    for index, grey in enumerate(greys):
        view = View(grey_picture(grey), face, index, previous)
        previous = (*previous[-1:], view)
        if (observation := cue.observe(view)) is not None:
            digests.append(cue.digest(observation))
    return cue.describe(digests)


def reference(planes):
    """scikit-image's patterns, binned in rising order of the uniform ones."""
    rings = [f"{code:08b}{code >> 7}" for code in range(256)]
    uniform = [code for code, ring in enumerate(rings) if ring.count("01") <= 1]
    codes = np.concatenate([local_binary_pattern(plane, 8, 1)[1:-1, 1:-1].ravel() for plane in planes])
    counts = [(codes == code).sum() for code in uniform]
    return np.array([*counts, len(codes) - sum(counts)]) / len(codes)


def faces():
    return [np.ascontiguousarray(frame[90:154, 130:194, 1]) for frame in clips.pictures(count=4)]


def test_lbp_agrees_with_scikit_image():
    rows = described(Lbp(kind="lbp"), faces(), Box(0, 0, 64, 64))
    assert rows.shape == (4, 59)
    # scikit-image rounds some exact ties on the diagonals the other way.
    np.testing.assert_allclose(rows, [reference([face]) for face in faces()], atol=0.002)


def test_lbp_top_agrees_with_scikit_image_on_each_plane():
    rows = described(LbpTop(kind="lbp-top"), faces(), Box(0, 0, 64, 64))
    volume = np.stack(faces()[1:])
    planes = [volume[1]], [volume[:, y] for y in range(1, 63)], [volume[:, :, x] for x in range(1, 63)]
    assert rows.shape == (2, 177)
    np.testing.assert_allclose(rows[1], np.concatenate([reference(each) for each in planes]), atol=0.002)


def test_a_flat_face_has_only_the_pattern_of_all_ones():
    [row] = described(Lbp(kind="lbp"), [np.full((64, 64), 200, np.uint8)], Box(0, 0, 64, 64))
    assert row[57] == 1


def test_the_face_is_resized_with_its_corners_aligned():
    grey = np.ascontiguousarray(clips.pictures(count=1)[0][..., 1])
    expected = zoom(grey[60:171, 110:200].astype(float), (64 / 111, 64 / 90), order=1)
    assert np.abs(normalised_face(grey_picture(grey), Box(110, 60, 90, 111)) - expected).max() <= 1


def test_motion_worked_by_hand():
    greys = [np.full((40, 40), 10 + step, np.uint8) for step in range(9)]
    for grey, level in zip(greys, [0, 2, 6, 12, 12, 16, 16, 20, 99], strict=True):
        grey[:10, :20] = level
    rows = described(Motion(kind="motion", window=4), greys, Box(0, 0, 20, 10))
    # The face changes by (4, the mean of the others), 2, 4, 6 and then by 0, 4, 0, 4; the ninth frame is left over.
    still = [1, 1, 1, 0, 0]
    expected = [[2, 6, 4, (8 / 3) ** 0.5, 8 / 16, *still], [0, 4, 2, (16 / 3) ** 0.5, 1, *still]]
    np.testing.assert_allclose(rows, expected, atol=1e-6)
