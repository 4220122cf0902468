"""What must be kept of a PyAV frame when it travels on as a packet."""

import av

from livegate.video.packets import Packet


def quarter_turns(frame: av.VideoFrame) -> int:
    """The frame's own rotation (EXIF, or a phone's display matrix) as 0, 90, 180 or 270."""
    return round(frame.rotation / 90) * 90 % 360


def raw_packet(frame: av.VideoFrame) -> Packet:
    """For a source whose codec the frame contract does not have."""
    size = max(2, frame.width & ~1), max(2, frame.height & ~1)
    raw = frame.reformat(*size, "yuv420p", dst_colorspace="ITU601", dst_color_range="MPEG", threads=1)
    return Packet("i420", raw.to_ndarray().tobytes(), quarter_turns(frame), size)
