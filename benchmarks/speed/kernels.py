"""The spectrum kernel beside the bare FFT, and the cube path beside the plain transcription of the paper."""

import cv2
import numpy as np
import scipy.fft

from benchmarks.speed.bench import FRAMES, SIZES, Bench, Figures, Size, cpu_ms, label
from livegate.cues import spectrum
from livegate.cues.base import View
from livegate.cues.cubes import Cubes
from livegate.models.recipe import load_recipe
from livegate.video.decoder import Decoder
from livegate.video.files import open_clip
from livegate.video.picture import Picture
from tests import transcription


def run(bench: Bench) -> Figures:
    figures = {}
    for size in SIZES[:2]:
        pictures = _decoded(bench, size)
        figures[label(size)] = _spectrum(pictures[0]) | _cube_path(pictures)
    return figures


def _decoded(bench: Bench, size: Size) -> list[Picture]:
    decoder = Decoder("jpeg")
    with open_clip(bench.generated(size, "jpeg")) as clip:
        return [decoder.picture(decoder.decode(packet, 0)[0][1]) for packet in clip.packets]


def _spectrum(picture: Picture) -> Figures:
    planes = picture.rgb_planes()
    values = planes.astype(np.float32)
    plane, packed = spectrum.work_planes(*values.shape[1:])
    plane[:] = values[0]
    fft = min(
        cpu_ms(lambda: [cv2.dft(plane, packed) for _ in values], 200), cpu_ms(lambda: scipy.fft.rfft2(values), 200)
    )
    kernel = cpu_ms(lambda: spectrum.log_magnitude(planes, wrapped=False), 200)
    return {"spectrum_ms": kernel, "bare_fft_ms": fft, "spectrum_over_fft": kernel / fft}


def _cube_path(pictures: list[Picture]) -> Figures:
    """From decoded frames to the encoding, by the recipe `cubes`."""
    recipe = load_recipe("cubes").cues["cubes"]
    cue, codebook = recipe.features, recipe.codebook
    assert isinstance(cue, Cubes) and codebook
    books = np.random.default_rng(0).uniform(-0.1, 0.3, (2, codebook.size, 21))
    views = [View(picture, picture.whole, index) for index, picture in enumerate(pictures)]
    frames, (width, height) = [picture.rgb() for picture in pictures], pictures[0].size

    def tuned() -> object:
        observed = (cue.observe(view) for view in views)
        return codebook.encode(cue.describe([cue.digest(each) for each in observed if each is not None]), books)

    tuned_ms = cpu_ms(tuned, 15)
    origins, linear = cue.origins(FRAMES, height, width), cue.magnitude == "linear"
    plain_ms = cpu_ms(lambda: transcription.encoding(frames, origins, books, linear), 3)
    wire_bytes = cue.spectrum_frame(pictures[0].rgb_planes()).nbytes
    return {
        "cube_path_ms": tuned_ms,
        "transcription_ms": plain_ms,
        "cube_path_speedup": plain_ms / tuned_ms,
        "spectrum_bytes_per_pixel": wire_bytes / (width * height),
    }
