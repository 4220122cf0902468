"""The first paper's equations in plain float64 NumPy. The tuned kernels are tested and timed against this."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


def residual(rgb: NDArray[np.uint8], wrapped: bool = False) -> Values:
    """Equation 1, for (height, width, 3)."""
    gaussian = np.exp(-(np.arange(-1, 2)[:, None] ** 2 + np.arange(-1, 2) ** 2) / (2 * 0.5**2))
    gaussian /= gaussian.sum()
    picture = rgb.astype(np.float64)
    padded = np.pad(picture, ((1, 1), (1, 1), (0, 0)), mode="reflect")
    height, width, _ = rgb.shape
    blurred = sum(gaussian[y, x] * padded[y : y + height, x : x + width] for y in range(3) for x in range(3))
    return np.asarray((picture - np.floor(blurred + 1e-9)) % 256 if wrapped else picture - blurred)


def spectrum(rgb: NDArray[np.uint8], wrapped: bool = False) -> NDArray[np.complex128]:
    return np.fft.fftshift(np.fft.fft2(residual(rgb, wrapped), axes=(0, 1)), axes=(0, 1))


def log_magnitude(rgb: NDArray[np.uint8], wrapped: bool = False) -> Values:
    return np.asarray(np.log(1 + np.abs(spectrum(rgb, wrapped))))


def cubes(video: Values, origins: NDArray[np.int64]) -> list[Values]:
    return [video[t : t + 8, y : y + 32, x : x + 32].reshape(8, -1, 3) for t, y, x in origins]


def correlations(cube: Values) -> list[float]:
    return [np.corrcoef(cube[t, :, channel], cube[t + 1, :, channel])[0, 1] for t in range(7) for channel in range(3)]


def soft_max(descriptors: Values, book: Values, sigma: float = 0.04) -> Values:
    distances = ((descriptors[:, None] - book[None]) ** 2).sum(axis=2)
    kernel = np.exp(-(distances - distances.min(axis=1, keepdims=True)) / (2 * sigma**2))
    return np.asarray((kernel / kernel.sum(axis=1, keepdims=True)).max(axis=0))


def encoding(
    frames: list[NDArray[np.uint8]], origins: NDArray[np.int64], books: Values, linear: bool = False
) -> Values:
    video = np.stack([np.abs(spectrum(frame)) if linear else log_magnitude(frame) for frame in frames])
    descriptors = np.array([correlations(cube) for cube in cubes(video, origins)])
    return np.concatenate([soft_max(descriptors, book) for book in books])
