"""The host's side of the framing: requests out, checked replies back."""

import binascii
import random
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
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
_FLAG, _ESCAPE = bytes([FLAG]), bytes([ESCAPE])


class LinkError(CheckError):
    """A request or its reply did not get through. The next one starts clean."""


def _crc(data: bytes) -> bytes:
    return binascii.crc_hqx(data, 0xFFFF).to_bytes(CRC_BYTES, "big")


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
        # A reply to an earlier program's request must not pass for ours.
        self._tag = random.randrange(256)

    def tell(self, requests: Iterable[tuple[Command, Mapping[str, Any]]]) -> None:
        """Send requests that have no reply."""
        frames = [request_frame(command, **fields) for command, fields in requests]
        with self._port_errors():
            self._send(b"".join(frames), 0.0)
            self.port.flush()

    def ask(self, command: Command, size: int = 0, *, seconds: float = 0.0, **fields: Any) -> bytes | None:
        """The `size` bytes of the reply, or None if the board refuses. It may work for `seconds` before it answers."""
        self._tag = (self._tag + 1) % 256
        with self._port_errors():
            # The spare flag ends the frame if its own is lost, so a board that is there always answers.
            self._send(request_frame(command, tag=self._tag, **fields) + _FLAG, seconds)
            return self._reply(_HEADER_BYTES + size + CRC_BYTES)

    def _send(self, data: bytes, seconds: float) -> None:
        self.port.timeout = self._timeout + seconds
        self.port.write_timeout = self._timeout + 10 * len(data) / BAUD
        self.port.write(data)

    def _reply(self, size: int) -> bytes | None:
        """Skips frames that are not the reply, and gives up only when the line falls silent."""
        problem = f"no answer in {self.port.timeout:.3g} s; check the port, the cable, and that the board is programmed"
        unfinished, heard = b"", 0
        while True:
            missing = size - len(unfinished) + unfinished.count(_ESCAPE)
            wanted = min(_READ_BYTES, 1 + (missing if missing >= 0 else size))
            chunk = self.port.read(wanted)
            heard += len(chunk)
            *finished, unfinished = (unfinished + chunk).split(_FLAG)
            for body in map(unescape, filter(None, finished)):
                intact = len(body) >= _HEADER_BYTES + CRC_BYTES and _crc(body[:-CRC_BYTES]) == body[-CRC_BYTES:]
                if intact and body[1] == Status.DAMAGED.value:
                    problem = "the board received a damaged request: a byte was lost or changed; try again"
                elif intact and body[0] == self._tag:
                    return None if body[1] == Status.REFUSED.value else body[_HEADER_BYTES:-CRC_BYTES]
                else:
                    problem = self._describe(body, size)
            if len(chunk) < wanted or heard > _STRAY_BYTES + 2 * size:
                raise LinkError(
                    f"{self.port.name}: {self._describe(unescape(unfinished), size) if unfinished else problem}"
                )

    def _describe(self, body: bytes, size: int) -> str:
        if len(body) > size + 1 or (len(body) < size - 1 and body[:1] != bytes([self._tag])):
            return "what came back is no reply to this request; check the port, and that the board is programmed"
        return f"the reply was damaged: a byte was lost or changed ({len(body)} of {size} came); try again"

    @contextmanager
    def _port_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LinkError(f"{self.port.name}: the port failed: {error}") from None
