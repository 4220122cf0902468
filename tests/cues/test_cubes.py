"""The tuned kernels against the plain transcription of the paper."""

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score
from sklearn.metrics.pairwise import additive_chi2_kernel, cosine_distances, euclidean_distances

from livegate.cues import spectrum
from livegate.cues.base import View
from livegate.cues.codebook import Codebook
from livegate.cues.cubes import Cubes
from livegate.video.picture import Picture
from tests import clips, transcription

SIZES = [(64, 64), (67, 65), (64, 99), (71, 96), (320, 240)]


def described(cue, frames):
    pictures = [Picture.from_rgb(frame) for frame in frames]
    observations = [cue.observe(View(picture, picture.whole, index)) for index, picture in enumerate(pictures)]
    return cue.describe([cue.digest(each) for each in observations if each is not None])


def stretched(planes):
    low, high = planes.min(axis=(0, 1)), planes.max(axis=(0, 1))
    return np.minimum(256 * (planes - low) / (high - low), 255).astype(int)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_spectrum_frame_is_within_half_a_code_of_the_equations(size, wrapped):
    [frame] = clips.pictures(count=1, size=size)
    [codes] = spectrum.centred([spectrum.log_magnitude(Picture.from_rgb(frame).rgb_planes(), wrapped)], size[0])
    step = spectrum.log_step(*size)
    error = np.abs(codes.transpose(1, 2, 0) * step - transcription.log_magnitude(frame, wrapped))
    assert error.max() <= 0.52 * step < 0.04


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("linear", "tolerance"), [(False, 0.006), (True, 0.02)])
def test_descriptors_and_encoding_are_within_tolerance_of_the_equations(size, linear, tolerance):
    frames = clips.pictures(count=11, size=size)
    cue = Cubes(kind="cubes", count=50, magnitude="linear" if linear else "log")
    origins = cue.origins(11, size[1], size[0])
    video = np.stack(
        [abs(transcription.spectrum(each)) if linear else transcription.log_magnitude(each) for each in frames]
    )
    expected = np.array([transcription.correlations(cube) for cube in transcription.cubes(video, origins)])
    descriptors = described(cue, frames)
    assert descriptors.shape == (50, 21)
    assert np.abs(descriptors - expected).max() < tolerance
    books = np.random.default_rng(0).normal(expected[:40], 0.02).reshape(2, 20, 21)
    encoding = Codebook().encode(descriptors, books)[0]
    assert np.abs(encoding - transcription.encoding(frames, origins, books, linear)).max() < 8 * tolerance


@pytest.mark.parametrize("size", [(64, 64), (67, 65)])
@pytest.mark.parametrize("plane", ["magnitude", "phase"])
@pytest.mark.parametrize("measure", ["energy", "entropy", "mutual-information", "correlation"])
def test_each_measure_agrees_with_scipy_and_scikit_learn(size, plane, measure):
    frames = clips.pictures(count=8, size=size)
    cue = Cubes(kind="cubes", count=4, plane=plane, measure=measure, magnitude="linear", region="centre")
    values = [(np.abs if plane == "magnitude" else np.angle)(transcription.spectrum(frame)) for frame in frames]
    if measure in ("entropy", "mutual-information"):
        values = [stretched(np.log(np.abs(1 + each))) for each in values]
    measures = {
        "energy": lambda cube: (cube**2).sum(axis=1).ravel(),
        "entropy": lambda cube: [entropy(np.bincount(cube[t, :, c]), base=2) for t, c in np.ndindex(8, 3)],
        "mutual-information": lambda cube: [mutual_info_score(*cube[t : t + 2, :, c]) for t, c in np.ndindex(7, 3)],
        "correlation": transcription.correlations,
    }
    origins = cue.origins(8, size[1], size[0])
    assert (origins[:, 1:] >= 16).all() and (origins[:, 1:] + 32 <= np.array(size[::-1]) - 16).all()
    expected = [measures[measure](cube) for cube in transcription.cubes(np.stack(values), origins)]
    np.testing.assert_allclose(described(cue, frames), expected, rtol=0.015, atol=0.015)


@pytest.mark.parametrize("magnitude", ["log", "linear"])
def test_a_flat_clip_correlates_as_zero(magnitude):
    frames = [np.full((40, 40, 3), 77, np.uint8)] * 8
    assert not described(Cubes(kind="cubes", magnitude=magnitude), frames).any()


def test_the_papers_cube_count_is_the_ratio_of_the_volumes():
    assert len(Cubes(kind="cubes", count="volume").origins(24, 240, 320)) == 24 * 240 * 320 // (8 * 32 * 32)


def test_cube_positions_never_change_since_stored_models_depend_on_them():
    assert Cubes(kind="cubes").origins(24, 240, 320)[:2].tolist() == [[9, 149, 174], [9, 88, 186]]


@pytest.mark.parametrize("distance", ["euclidean", "chi-square"])
@pytest.mark.parametrize("coding", ["soft-max", "hard-max", "hard-sum"])
def test_coding_and_pooling_agree_with_scikit_learn(distance, coding):
    rng = np.random.default_rng(1)
    descriptors, books = rng.normal(0.3, 0.1, (600, 21)), rng.normal(0.3, 0.1, (2, 200, 21))
    expected = []
    for book in books:
        rows, words = (each - each.min(axis=1, keepdims=True) for each in (descriptors, book))
        if coding != "soft-max":
            gaps = cosine_distances(rows, words) if distance == "chi-square" else euclidean_distances(descriptors, book)
            votes = np.eye(200)[gaps.argmin(axis=1)]
            expected.append(votes.sum(axis=0) if coding == "hard-sum" else votes.max(axis=0))
        elif distance == "chi-square":
            kernel = np.exp(12.5 * additive_chi2_kernel(rows, words))
            expected.append((kernel / kernel.sum(axis=1, keepdims=True)).max(axis=0))
        else:
            expected.append(transcription.soft_max(descriptors, book))
    encoding = Codebook(distance=distance, coding=coding).encode(descriptors, books)
    np.testing.assert_allclose(encoding[0], np.concatenate(expected), atol=1e-4)
