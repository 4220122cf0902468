"""The four measures of a cube. Each takes a clip's centred spectra and gives one descriptor a cube.

`spectra` is (frame, channel, row, column) and a row of `origins` is (frame, row, column). `levels` gives each
code's value. Descriptors are ordered by time, then channel.
"""

import numpy as np

from livegate.arrays import Array, Floats, Pixels
from livegate.compiled import kernel

# 2 ** (x - 1) on [1, 2) to within 0.02 %, a few thousandths of a code's step
_EXP2 = tuple(np.float32(term) for term in (0.4517521, 0.4778806, -0.0075900, 0.0778219))


@kernel
def _gather(plane: Pixels, top: int, left: int, side: int, codes: Pixels) -> None:
    for y in range(side):
        row, target = plane[top + y, left:], codes[y * side :]
        for x in range(side):
            target[x] = row[x]


@kernel
def _value(code: np.uint8, levels: Floats | None, octaves: np.float32 | None) -> np.float32:
    if levels is not None:
        return np.float32(levels[code])
    if octaves is not None:  # 2 ** (code * octaves), built from a float's bits: several times faster than a table
        bits = np.int32(np.float32(code) * (octaves * np.float32(2**23)))
        part = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
        whole = np.int32((bits & 0x7F800000) + 0x3F800000).view(np.float32)
        return whole * (((_EXP2[3] * part + _EXP2[2]) * part + _EXP2[1]) * part + _EXP2[0])
    return np.float32(code)


@kernel
def correlation(
    spectra: Pixels, origins: Array, side: int, depth: int, levels: Floats | None, octaves: np.float32 | None
) -> Floats:
    """Pearson's r of neighbouring slices; 0 if either is flat.

    With no `levels`, each code is so many `octaves` above the one before; with neither, the codes are the values.
    """
    channels, area = spectra.shape[1], side * side
    result = np.zeros((len(origins), depth - 1, channels), np.float32)
    codes, before = np.empty(area, np.uint8), np.zeros(area, np.float32)
    order = np.argsort(origins[:, 0] * spectra.shape[2] + origins[:, 1])  # neighbours find their rows in the cache
    for channel in range(channels):
        for cube in order:
            start, top, left = origins[cube]
            sum_before = spread_before = np.float32(0)
            for step in range(depth):
                _gather(spectra[start + step, channel], top, left, side, codes)
                # Measured from the first value, sums keep their precision and a flat slice gives exactly zero.
                origin = _value(codes[0], levels, octaves)
                total = squares = products = np.float32(0)
                for index in range(area):
                    value = _value(codes[index], levels, octaves) - origin
                    total += value
                    squares += value * value
                    products += value * before[index]
                    before[index] = value
                spread = np.sqrt(np.maximum(squares - total * total / area, 0))
                if spread > 0 and spread_before > 0:
                    result[cube, step - 1, channel] = (products - total * sum_before / area) / (spread * spread_before)
                sum_before, spread_before = total, spread
    return result.reshape(len(origins), -1)


@kernel
def energy(spectra: Pixels, origins: Array, side: int, depth: int, levels: Floats) -> Floats:
    result = np.zeros((len(origins), depth, spectra.shape[1]), np.float32)
    codes = np.empty(side * side, np.uint8)
    for cube, (start, top, left) in enumerate(origins):
        for step, channel in np.ndindex(result.shape[1:]):
            _gather(spectra[start + step, channel], top, left, side, codes)
            total = np.float32(0)
            for code in codes:
                total += levels[code] * levels[code]
            result[cube, step, channel] = total
    return result.reshape(len(origins), -1)


@kernel
def _nats(symbols: Array, counts: Array, logs: Floats) -> float:
    """Shannon entropy. `counts` is all zeros before and after; `logs[n]` is ln(n)."""
    for symbol in symbols:
        counts[symbol] += 1
    total = 0.0
    for symbol in symbols:
        total += logs[counts[symbol]]
    for symbol in symbols:
        counts[symbol] = 0
    return float(logs[len(symbols)] - total / len(symbols))


@kernel
def information(spectra: Pixels, origins: Array, side: int, depth: int, mutual: bool) -> Floats:
    """Each slice's entropy in bits, or the mutual information of neighbouring slices in nats."""
    area = side * side
    result = np.zeros((len(origins), depth - mutual, spectra.shape[1]), np.float32)
    codes, pairs = np.empty(area, np.uint8), np.zeros(area, np.uint16)
    counts, logs = np.zeros(2**16, np.uint16), np.log(np.maximum(np.arange(area + 1), 1))
    for cube, (start, top, left) in enumerate(origins):
        for channel in range(spectra.shape[1]):
            before = 0.0
            for step in range(depth):
                _gather(spectra[start + step, channel], top, left, side, codes)
                entropy = _nats(codes, counts, logs)
                if not mutual:
                    result[cube, step, channel] = entropy / np.log(2)
                    continue
                for index in range(area):
                    pairs[index] = pairs[index] << 8 | codes[index]
                if step:
                    result[cube, step - 1, channel] = before + entropy - _nats(pairs, counts, logs)
                before = entropy
    return result.reshape(len(origins), -1)
