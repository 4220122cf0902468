"""An RTSP client (RFC 2326) that plays one video track over its one TCP connection."""

import io
import re
import socket
import time
from contextlib import closing, suppress
from email.message import Message
from http.client import HTTPException, parse_headers
from urllib.parse import urlsplit

from livegate.settings.gateway import CameraSettings
from livegate_services.gateway.sources.base import (
    CameraError,
    Feed,
    Patience,
    network_error,
    refusal,
    tls_context,
)
from livegate_services.gateway.sources.login import Login
from livegate_services.gateway.sources.rtp import Receiver
from livegate_services.gateway.sources.sdp import Description

_PORTS = {"rtsp": 554, "rtsps": 322}
_MESSAGE_BYTES = 2**17
_READ_BYTES = 2**16
_WAKE_SECONDS = 0.25
_INTERLEAVED = ord("$")
_STATUS = re.compile(rb"RTSP/\d\.\d +(\d{3})")
_NOT_RTSP = "what the camera sends is not RTSP; check the port"


def packets(camera: CameraSettings, patience: Patience) -> Feed:
    try:
        with closing(_Connection(camera, patience)) as connection:
            yield from _Session(camera, connection).play()
    except (OSError, UnicodeError) as problem:
        raise network_error(problem) from None


class _Connection:
    """Text messages, with binary RTP packets between them."""

    def __init__(self, camera: CameraSettings, patience: Patience) -> None:
        address = urlsplit(camera.address)
        tls = tls_context(camera) if address.scheme == "rtsps" else None
        place = address.hostname, address.port or _PORTS[address.scheme]
        self._socket = socket.create_connection(place, patience.opening)
        if tls:
            self._socket = tls.wrap_socket(self._socket, server_hostname=address.hostname)
        self._socket.settimeout(_WAKE_SECONDS)
        self._patience, self._unread = patience, b""
        self.farewell = b""

    def send(self, message: bytes) -> None:
        self._socket.sendall(message)

    def answer(self) -> tuple[int, Message, bytes]:
        while True:
            self._split(-1)
            if message := self._message():
                if message[0]:
                    return message
            else:
                self._receive()

    def rtp(self, channel: int) -> tuple[list[bytes], list[str]]:
        """The packets of one read, and the challenges in any answer to a keep-alive."""
        self._receive()
        found, challenges = self._split(channel), []
        while message := self._message():
            challenges += message[1].get_all("WWW-Authenticate", [])
            found += self._split(channel)
        return found, challenges

    def close(self) -> None:
        with suppress(OSError):
            self.send(self.farewell)
        self._socket.close()

    def _receive(self) -> None:
        self._patience.check()
        with suppress(TimeoutError):
            if not (data := self._socket.recv(_READ_BYTES)):
                raise CameraError("the camera closed the connection")
            self._unread += data

    def _split(self, channel: int) -> list[bytes]:
        data, at, found = self._unread, 0, []
        size = len(data)
        while at + 4 <= size and data[at] == _INTERLEAVED:
            end = at + 4 + (data[at + 2] << 8 | data[at + 3])
            if end > size:
                break
            if data[at + 1] == channel:
                found.append(data[at + 4 : end])
            at = end
        self._unread = data[at:]
        return found

    def _message(self) -> tuple[int, Message, bytes] | None:
        """Status 0 is a request from the camera, or blank lines."""
        data = self._unread
        if not data or data[0] == _INTERLEAVED:
            return None
        if data[0] in b"\r\n":
            self._unread = data.lstrip(b"\r\n")
            return 0, Message(), b""
        first_line, whole, _ = data.partition(b"\n")
        if not data[:1].isupper() or (whole and b"RTSP/" not in first_line) or len(data) > 2 * _MESSAGE_BYTES:
            raise CameraError(_NOT_RTSP)
        if not (blank := re.search(rb"\n\r?\n", data)):
            return None
        try:
            headers = parse_headers(io.BytesIO(data[len(first_line) + 1 : blank.end()]))
            length = int(headers.get("Content-Length", "0"))
        except (HTTPException, ValueError):
            raise CameraError(_NOT_RTSP) from None
        if not 0 <= length <= _MESSAGE_BYTES:
            raise CameraError(_NOT_RTSP)
        if (end := blank.end() + length) > len(data):
            return None
        self._unread, status = data[end:], _STATUS.match(data)
        return int(status[1]) if status else 0, headers, data[blank.end() : end]


class _Session:
    def __init__(self, camera: CameraSettings, connection: _Connection) -> None:
        self._camera, self._connection = camera, connection
        self._login = Login(*camera.login) if camera.login else None
        self._count, self._id = 0, ""

    def play(self) -> Feed:
        url = self._camera.location
        methods = self._ask("OPTIONS", url, optional=True)[0].get("Public", "")
        headers, body = self._ask("DESCRIBE", url, "Accept: application/sdp")
        base = headers.get("Content-Base") or headers.get("Content-Location") or url
        description = Description.parse(body.decode(errors="replace"), base, url)
        headers, _ = self._ask("SETUP", description.track_url, "Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
        self._id = next(iter(re.findall(r"[!-:<-~]+", headers.get("Session", ""))), "")
        channel = _number("interleaved", headers.get("Transport", ""), 0)
        keep_alive = "GET_PARAMETER" if "GET_PARAMETER" in methods else "OPTIONS"
        interval = min(max(_number("timeout", headers.get("Session", ""), 60), 1), 60) / 3
        receiver = Receiver(description)
        self._ask("PLAY", description.session_url, "Range: npt=0.000-")
        due = time.monotonic() + interval
        try:
            while True:
                found, challenges = self._connection.rtp(channel)
                yield from receiver.take(found)
                if challenges and self._login:  # its nonce has expired; the next keep-alive is still in time
                    self._login.accept(challenges)
                if time.monotonic() > due:
                    due = time.monotonic() + interval
                    self._connection.send(self._request(keep_alive, description.session_url))
        finally:  # or the camera counts this viewer until the session times out
            self._connection.farewell = self._request("TEARDOWN", description.session_url)

    def _ask(self, method: str, url: str, *lines: str, optional: bool = False) -> tuple[Message, bytes]:
        self._connection.send(self._request(method, url, *lines))
        status, headers, body = self._connection.answer()
        if status == 401 and self._login and self._login.accept(headers.get_all("WWW-Authenticate", [])):
            self._connection.send(self._request(method, url, *lines))
            status, headers, body = self._connection.answer()
        if status != 200 and (status == 401 or not optional):
            raise refusal(self._camera, status)
        return headers, body

    def _request(self, method: str, url: str, *lines: str) -> bytes:
        self._count += 1
        head = [f"{method} {url} RTSP/1.0", f"CSeq: {self._count}", "User-Agent: Livegate", *lines]
        if self._id:
            head.append(f"Session: {self._id}")
        if self._login and (proof := self._login.proof(method, url)):
            head.append(f"Authorization: {proof}")
        return "\r\n".join([*head, "", ""]).encode()


def _number(name: str, header: str, default: int) -> int:
    found = re.search(rf"\b{name} *= *([0-9]{{1,9}})", header)
    return int(found[1]) if found else default
