"""An RTSP camera with the faults that mediamtx does not have."""

import base64
import itertools
import random
import socketserver
import struct
import threading
import time
from contextlib import suppress
from http.client import parse_headers

from deploy.local.process import HOST
from tests.gateway.peers import Served, digest_is_right

PARAMETER_SETS = {"h264": (7, 8), "hevc": (32, 33, 34)}


def units(data):
    return [unit.rstrip(b"\0") for unit in data.split(b"\0\0\1")[1:]]


def kind(codec, unit):
    return unit[0] & 31 if codec == "h264" else unit[0] >> 1 & 63


def payloads(codec, unit, size=1200):
    if len(unit) <= size:
        return [unit]
    header = bytes([unit[0] & 0xE0 | 28]) if codec == "h264" else bytes([unit[0] & 0x81 | 49 << 1, unit[1]])
    starts = range(len(header), len(unit), size)
    flags = [0x80 * (start == starts[0]) | 0x40 * (start == starts[-1]) | kind(codec, unit) for start in starts]
    return [header + bytes([flag]) + unit[start : start + size] for start, flag in zip(starts, flags, strict=True)]


def rtp(number, payload, marker=False, timestamp=0):
    return struct.pack(">BBHII", 0x80, 96 | 0x80 * marker, number & 0xFFFF, timestamp, 1) + payload


class ScriptedCamera(Served, socketserver.ThreadingTCPServer):
    """Its timestamps are random, and its H.264 parameter sets are only in its description."""

    def __init__(self, packets, rate=25, **faults):
        super().__init__((HOST, 0), _Handler)
        self.url = f"rtsp://{HOST}:{self.server_address[1]}/live?channel=1"
        self.packets, self.rate = packets, rate
        self.reply = self.login = None  # `reply` answers every request
        self.control, self.drop_packet, self.paused = "trackID=1", False, False
        self.requests, self.connections, self.most_viewers, self.viewers = [], 0, 0, 0
        self.nonce, self.kept_alive = 'nonce="1f"', 0
        vars(self).update(faults)


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        camera, self._lock = self.server, threading.Lock()
        camera.connections += 1
        camera.viewers += 1
        camera.most_viewers = max(camera.most_viewers, camera.viewers)
        with suppress(OSError):
            while line := self.rfile.readline().decode():
                self._answer(camera, *line.split()[:2], parse_headers(self.rfile))
        camera.viewers -= 1

    def _answer(self, camera, method, url, headers):
        camera.requests.append((method, url))
        if camera.reply is not None:
            return self._write(camera.reply)
        status, lines, body, proof = "200 OK", [], "", headers.get("Authorization", "")
        if camera.login and not (camera.nonce in proof and digest_is_right(proof, method, *camera.login, "sha256")):
            status = "401 Unauthorized"
            lines = ['WWW-Authenticate: Basic realm="a"']
            lines += [f'WWW-Authenticate: Digest realm="a, b", {camera.nonce}, algorithm=SHA-256, qop="auth,auth-int"']
        elif method == "OPTIONS":
            lines = ["Public: DESCRIBE, SETUP, PLAY, GET_PARAMETER, TEARDOWN"]
        elif method == "DESCRIBE":
            sets = [unit for unit in units(camera.packets[0].data) if kind("h264", unit) in (7, 8)]
            body = "v=0\r\nm=audio 0 RTP/AVP 0\r\na=control:trackID=0\r\nm=video 0 RTP/AVP 96\r\n"
            body += f"a=rtpmap:96 H264/90000\r\na=control:{camera.control}\r\na=fmtp:96 packetization-mode=1; "
            body += "sprop-parameter-sets=" + ",".join(base64.b64encode(unit).decode() for unit in sets) + "\r\n"
        elif method == "SETUP":
            lines = ["Session: 12AB; timeout=1", "Transport: RTP/AVP/TCP;unicast;interleaved=4-5"]
        elif headers["Session"] != "12AB":
            status = "454 Session Not Found"
        elif method == "GET_PARAMETER":
            camera.kept_alive += 1
        head = [f"RTSP/1.0 {status}", f"CSeq: {headers['CSeq']}", f"content-length: {len(body)}", *lines]
        self._write("\r\n".join([*head, "", body]).encode())
        if method == "PLAY" and status == "200 OK":
            threading.Thread(target=self._play, args=(camera,), daemon=True).start()
        return None

    def _play(self, camera):
        numbers, rng = itertools.count(65500), random.Random(0)
        with suppress(OSError, ValueError):
            for packet in itertools.cycle(camera.packets):
                if camera.closed:
                    return
                self._write(b"$\5\0\10\x80\xc9\0\1\0\0\0\1")  # RTCP
                parts = [p for u in units(packet.data) if kind("h264", u) not in (7, 8) for p in payloads("h264", u)]
                for place, part in enumerate([] if camera.paused else parts, 1):
                    data = rtp(next(numbers), part, place == len(parts), rng.getrandbits(32))
                    if camera.drop_packet:
                        camera.drop_packet = False
                    else:
                        self._write(b"$\4" + len(data).to_bytes(2) + data)
                time.sleep(1 / camera.rate)

    def _write(self, data):
        with self._lock:
            self.wfile.write(data)
