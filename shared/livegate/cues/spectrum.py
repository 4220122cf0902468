"""Spectrum frames (Pinto et al., 2015): the Fourier transform of a picture's noise residual, a byte a frequency.

The spectrum of a real picture is symmetric, so only columns 0 to width/2 are computed and sent.
"""

import math
import threading
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from livegate.arrays import Array, Floats, Pixels
from livegate.compiled import kernel

# The 3x3 Gaussian with sigma 0.5
_TAIL = math.exp(-2) / (1 + 2 * math.exp(-2))
_EDGE, _CORNER = np.float32(_TAIL * (1 - 2 * _TAIL)), np.float32(_TAIL**2)
# log2 on [1, 2) to within 0.0007, a hundredth of a code's step
_LOG2 = tuple(np.float32(term) for term in (-2.1536207, 3.0478842, -1.0518750, 0.1582487))

_scratch = threading.local()


def log_step(height: int, width: int) -> float:
    """The log magnitude of one code. The largest possible magnitude just fits a byte."""
    return math.log1p(255 * height * width) / 255


def log_magnitude(planes: Pixels, wrapped: bool) -> Pixels:
    """ln(1 + |F|) in units of `log_step`, as (channel, height, width // 2 + 1)."""
    channels, height, width = planes.shape
    codes = np.empty((channels, height, width // 2 + 1), np.uint8)
    for packed, target in zip(_transforms(planes, wrapped), codes, strict=True):
        _code_magnitude(packed, np.float32(math.log(2) / log_step(height, width)), target)
    return codes


def half_spectrum(planes: Pixels, wrapped: bool) -> Array:
    """F itself, in the same layout."""
    channels, height, width = planes.shape
    spectrum = np.empty((channels, height, width // 2 + 1), np.complex64)
    for packed, target in zip(_transforms(planes, wrapped), spectrum, strict=True):
        _unpack(packed, target)
    return spectrum


def centred(halves: Sequence[Pixels], width: int, negated: bool = False) -> Pixels:
    """Each frame's whole planes, with frequency zero in the middle. `negated`: mirrored values change sign, mod 256."""
    wholes = np.empty((len(halves), *halves[0].shape[:2], width), np.uint8)
    for half, whole in zip(halves, wholes, strict=True):
        _mirror(half, negated, whole)
    return wholes


def work_planes(height: int, width: int) -> tuple[Floats, Floats]:
    """Two that start on a cache line, and not a whole number of pages apart. Either fault slows the FFT by a third."""
    size = height * width
    apart = size + -size % 1024 + 272
    memory = np.empty(apart + size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start:][:size].reshape(height, width), memory[start + apart :][:size].reshape(height, width)


def _transforms(planes: Pixels, wrapped: bool) -> Iterator[Floats]:
    """Each plane's transform in OpenCV's packed layout, in a buffer that the next one overwrites."""
    buffers = getattr(_scratch, "buffers", None)
    if buffers is None or buffers[0].shape != planes.shape[1:]:
        buffers = _scratch.buffers = work_planes(*planes.shape[1:])
    residual, packed = buffers
    for plane in planes:
        _residual(plane, wrapped, residual)
        cv2.dft(residual, packed)
        yield packed


@kernel
def _excess(centre: np.int16, edges: np.int16, corners: np.int16) -> np.float32:
    """A pixel minus its blurred value. The sums are whole numbers, so a flat area gives exactly zero."""
    return _EDGE * np.float32(np.int16(4 * centre - edges)) + _CORNER * np.float32(np.int16(4 * centre - corners))


@kernel
def _residual(plane: Pixels, wrapped: bool, residual: Floats) -> None:
    height, width = plane.shape
    for y in range(height):
        above, row, below = plane[y - 1 if y else 1], plane[y], plane[y + 1 if y < height - 1 else y - 1]
        target = residual[y]
        for x in range(width - 2):
            edges = np.int16(row[x]) + row[x + 2] + above[x + 1] + below[x + 1]
            corners = np.int16(above[x]) + above[x + 2] + below[x] + below[x + 2]
            target[x + 1] = _excess(np.int16(row[x + 1]), edges, corners)
        for x, beside in ((0, 1), (width - 1, width - 2)):
            edges, corners = (
                2 * np.int16(row[beside]) + above[x] + below[x],
                2 * (np.int16(above[beside]) + below[beside]),
            )
            target[x] = _excess(np.int16(row[x]), edges, corners)
        if wrapped:  # the authors subtract a truncated blur in unsigned bytes
            for x in range(width):
                target[x] = np.int32(np.ceil(target[x])) & 255


@kernel
def _code(real: np.float32, imaginary: np.float32, scale: np.float32) -> np.int32:
    """A call to log would stop the loop from being vectorised, so the float's exponent is read directly."""
    bits = np.float32(np.float32(1) + np.sqrt(real * real + imaginary * imaginary)).view(np.int32)
    fraction = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
    whole = np.float32(np.int32((bits >> 23) - 127))
    log2 = whole + ((_LOG2[3] * fraction + _LOG2[2]) * fraction + _LOG2[1]) * fraction + _LOG2[0]
    return np.int32(log2 * scale + np.float32(0.5))


@kernel
def _outer_value(packed: Floats, y: int, column: int) -> tuple[np.float32, np.float32]:
    """The first column, and the last of an even width, are themselves packed down the rows."""
    height = len(packed)
    if y == 0 or 2 * y == height:
        return packed[-1 if y else 0, column], np.float32(0)
    if 2 * y < height:
        return packed[2 * y - 1, column], packed[2 * y, column]
    return packed[2 * (height - y) - 1, column], -packed[2 * (height - y), column]


@kernel
def _code_magnitude(packed: Floats, scale: np.float32, codes: Pixels) -> None:
    height, width = packed.shape
    for y in range(height):
        pairs, target = packed[y, 1:], codes[y, 1:]
        for x in range((width - 1) // 2):
            target[x] = _code(pairs[2 * x], pairs[2 * x + 1], scale)
    for outer in range(2 - width % 2):
        for y in range(height):
            codes[y, -outer] = _code(*_outer_value(packed, y, -outer), scale)


@kernel
def _unpack(packed: Floats, spectrum: Array) -> None:
    height, width = packed.shape
    for y in range(height):
        for x in range((width - 1) // 2):
            spectrum[y, x + 1] = complex(packed[y, 2 * x + 1], packed[y, 2 * x + 2])
        for outer in range(2 - width % 2):
            spectrum[y, -outer] = complex(*_outer_value(packed, y, -outer))


@kernel
def _mirror(half: Pixels, negated: bool, whole: Pixels) -> None:
    channels, height, width = whole.shape
    middle, sign = width // 2, np.uint8(255 if negated else 1)
    for channel in range(channels):
        for y in range(height):
            frequency = (y - height // 2) % height
            same, opposite = half[channel, frequency], half[channel, -frequency]
            left, right = whole[channel, y], whole[channel, y, middle:]
            for x in range(width - middle):
                right[x] = same[x]
            for x in range(middle):
                left[x] = opposite[np.uint64(middle - x)] * sign  # an unsigned index spares the test for a negative one
