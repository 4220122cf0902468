"""A file's pictures through the one decode path, for work that needs them outside an attempt."""

from collections.abc import Iterator
from pathlib import Path

from livegate import limits
from livegate.video.decoder import Decoder
from livegate.video.files import open_clip
from livegate.video.picture import Picture


def pictures_of(path: Path) -> Iterator[Picture]:
    with open_clip(path) as clip:
        decoder = None
        for seq, packet in enumerate(clip.packets):
            if decoder is None or decoder.codec != packet.codec:
                most = limits.PIXELS if clip.photo else limits.VIDEO_PIXELS
                decoder = Decoder(packet.codec, packet.rotation, most)
            yield from (decoder.picture(frame) for _, frame in decoder.decode(packet, seq))
        if decoder:
            yield from (decoder.picture(frame) for _, frame in decoder.drain())
