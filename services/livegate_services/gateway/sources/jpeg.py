"""The outline of a JPEG picture."""

from collections.abc import Iterator

START, END = b"\xff\xd8", b"\xff\xd9"
BASELINE_FRAME, HUFFMAN, SCAN, QUANTISATION, RESTART_INTERVAL = 0xC0, 0xC4, 0xDA, 0xDB, 0xDD
FRAMES = (BASELINE_FRAME, 0xC1, 0xC2)
_MOST_SEGMENTS = 1000


def segment(marker: int, content: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content


def segments(data: bytes | bytearray) -> Iterator[tuple[int, int, int]]:
    """Marker, start and end of each, up to the first scan's header. Marker 0 is damage; the last may be cut off."""
    at = len(START)
    for _ in range(_MOST_SEGMENTS):
        if at + 4 > len(data):
            return
        if data[at] != 0xFF:
            break
        marker = data[at + 1]
        end = at + 1 if marker == 0xFF else at + 2 + (data[at + 2] << 8 | data[at + 3])
        yield marker, at, end
        if marker == SCAN:
            return
        at = end
    yield 0, at, at
