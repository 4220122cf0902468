"""JPEG payloads (RFC 2435) to whole pictures: the scan is untouched, and the headers that RTP drops are put back."""

import io
import struct
from collections import deque
from functools import cache

from PIL import Image

from livegate_services.gateway.sources import jpeg
from livegate_services.gateway.sources.base import CameraError

_MAIN_HEADER, _WITH_RESTARTS, _OWN_TABLES = 8, 64, 128
_LUMA_SAMPLING = {0: 0x21, 1: 0x22}  # by type


class JpegFrames:
    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._offset = 0
        self._tables: dict[int, bytes] = {}
        self.done: deque[bytes | None] = deque()

    def lose(self) -> None:
        self._parts = []
        self.done.append(None)

    def add(self, payload: bytes, marker: bool) -> None:
        if len(payload) <= _MAIN_HEADER:
            return
        offset, start = int.from_bytes(payload[1:4]), _MAIN_HEADER + 4 * (payload[4] >= _WITH_RESTARTS)
        if offset == 0:
            header, start = self._header(payload, start)
            self._parts, self._offset = [header], 0
        if not self._parts:
            return
        if offset != self._offset:
            self.lose()
            return
        self._parts.append(payload[start:])
        self._offset += len(payload) - start
        if marker:
            picture, self._parts = b"".join(self._parts), []
            self.done.append(picture if picture.endswith(jpeg.END) else picture + jpeg.END)

    def _header(self, payload: bytes, start: int) -> tuple[bytes, int]:
        """Also where the scan starts."""
        kind, quality, width, height = payload[4:_MAIN_HEADER]
        if (sampling := _LUMA_SAMPLING.get(kind % _WITH_RESTARTS)) is None or not (width and height):
            raise CameraError("this MJPEG is over 2040 pixels wide or not of a standard type; use H.264")
        restarts = payload[_MAIN_HEADER : _MAIN_HEADER + 2] if kind >= _WITH_RESTARTS else b""
        if quality >= _OWN_TABLES:
            length = int.from_bytes(payload[start + 2 : start + 4])
            if length:
                self._tables[quality] = _quantisation(payload[start + 4 : start + 4 + length], payload[start + 1])
            tables, start = self._tables.get(quality, b""), start + 4 + length
        else:
            tables = _standard(jpeg.QUANTISATION, min(max(quality, 1), 99))
        frame = struct.pack(">BHH10B", 8, 8 * height, 8 * width, 3, 1, sampling, 0, 2, 0x11, 1, 3, 0x11, 1)
        segments = [
            jpeg.START,
            tables,
            jpeg.segment(jpeg.RESTART_INTERVAL, restarts) if restarts else b"",
            jpeg.segment(jpeg.BASELINE_FRAME, frame),
            _standard(jpeg.HUFFMAN, 50),
            jpeg.segment(jpeg.SCAN, bytes([3, 1, 0x00, 2, 0x11, 3, 0x11, 0, 63, 0])),
        ]
        return b"".join(segments), start


def _quantisation(data: bytes, precision: int) -> bytes:
    size = 128 if precision & 1 else 64
    luma, chroma = data[:size], data[size : size + (128 if precision & 2 else 64)]
    chroma = chroma or luma
    return jpeg.segment(jpeg.QUANTISATION, bytes([len(luma) // 128 << 4, *luma, len(chroma) // 128 << 4 | 1, *chroma]))


@cache
def _standard(marker: int, quality: int) -> bytes:
    """The standard's example tables, which libjpeg writes and scales just as the RFC does."""
    file = io.BytesIO()
    Image.new("RGB", (16, 16)).save(file, "JPEG", quality=quality)
    data = file.getvalue()
    return b"".join(data[start:end] for kind, start, end in jpeg.segments(data) if kind == marker)
