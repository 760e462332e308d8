"""The host's side of the framing: requests out, checked replies back."""

import binascii
import random
import re
from itertools import cycle
from typing import Any

from serial import SerialBase

from stochadc.model.errors import CheckError

from .protocol import BAUD, CRC_BYTES, ESCAPE, FLAG, FLIP, REQUEST, Command, Status, size_in_bytes

# In seconds. It covers the longest read, `_READ_BYTES` at the line's speed, with room for a USB or network bridge.
DEFAULT_TIMEOUT = 2.0
_READ_BYTES = 2048
_HEADER_BYTES = 2
# More than a serial driver can still hold of an abandoned reply.
_STRAY_BYTES = 1 << 16
_RETRY = "a byte was lost or changed on the line; try again"
_FLAG, _ESCAPE = bytes([FLAG]), bytes([ESCAPE])


class LinkError(CheckError):
    """A request or its reply did not get through. The next one starts clean."""


def _crc(data: bytes) -> bytes:
    return binascii.crc_hqx(data, 0xFFFF).to_bytes(CRC_BYTES, "big")


def _intact(body: bytes) -> bool:
    return len(body) >= _HEADER_BYTES + CRC_BYTES and _crc(body[:-CRC_BYTES]) == body[-CRC_BYTES:]


def frame(payload: bytes) -> bytes:
    body = payload + _crc(payload)
    for special in (ESCAPE, FLAG):
        body = body.replace(bytes([special]), bytes([ESCAPE, special ^ FLIP]))
    return _FLAG + body + _FLAG


def unescape(body: bytes) -> bytes:
    return re.sub(re.escape(_ESCAPE) + b"(.?)", lambda pair: bytes(byte ^ FLIP for byte in pair[1]), body, flags=re.S)


def request_frame(command: Command, **fields: Any) -> bytes:
    return frame(REQUEST.const({"command": command, **fields}).as_bits().to_bytes(size_in_bytes(REQUEST), "little"))


class Link:
    def __init__(self, port: SerialBase, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.port, self._timeout = port, timeout
        # A reply to an earlier program's request must not pass for ours, nor must text or an echo, which start low.
        self._tags = cycle(random.sample(range(128, 256), 128))

    def ask(
        self, command: Command, size: int = 0, *, after: bytes = b"", seconds: float = 0.0, **fields: Any
    ) -> bytes | None:
        """The `size` bytes of the reply, or None if the board refuses.

        `after` is the frames of requests that have no reply, to send first. The board may work for `seconds`.
        """
        self._tag = next(self._tags)
        try:
            self.port.timeout = self._timeout + seconds + 10 * len(after) / BAUD
            self.port.write(after + request_frame(command, tag=self._tag, **fields))
            return self._reply(_HEADER_BYTES + size + CRC_BYTES)
        except OSError as error:
            raise LinkError(f"{self.port.name}: the port failed: {error}") from None

    def _reply(self, size: int) -> bytes | None:
        """Passes over frames that are not the reply, and gives up only when the line falls silent or never does."""
        unfinished, others, heard = b"", [], 0
        while True:
            missing = size - len(unfinished) + unfinished.count(_ESCAPE)
            wanted = min(_READ_BYTES, 1 + (missing if missing >= 0 else size))
            chunk = self.port.read(wanted)
            if not chunk and not heard:
                # A board that missed the closing flag is still waiting for one.
                self.port.write(_FLAG)
                chunk = self.port.read(wanted)
            heard += len(chunk)
            *finished, unfinished = (unfinished + chunk).split(_FLAG)
            for body in map(unescape, finished):
                if _intact(body) and body[0] == self._tag and body[1] != Status.DAMAGED:
                    return body[_HEADER_BYTES:-CRC_BYTES] if body[1] == Status.DONE else None
                others.append(body)
            if len(chunk) < wanted or heard > _STRAY_BYTES + 2 * size:
                raise LinkError(f"{self.port.name}: {self._diagnose([*others, unescape(unfinished)], size)}")

    def _diagnose(self, bodies: list[bytes], size: int) -> str:
        if any(_intact(body) and body[1] == Status.DAMAGED for body in bodies):
            return f"the board received a damaged request: {_RETRY}"
        broken = [body for body in bodies if body and (body[0] == self._tag or not _intact(body))]
        only_flags = len(bodies) > 1 and not any(bodies)
        if only_flags or any(self._tag in body[:2] or abs(len(body) - size) <= 1 for body in broken):
            return f"the reply was damaged: {_RETRY}"
        if any(bodies):
            return "what came back is no reply to this request; check the port, and that the board is programmed"
        return "no answer; check the port, the cable, and that the board is programmed"
