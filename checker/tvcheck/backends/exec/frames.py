"""Frames on a byte stream that may hold other things too. See docs/exec-protocol.md."""

import struct
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

# A terminal changes these line ends, so one in the way is noticed in the first frame.
MAGIC = b"\x89TVX\r\n\x1a\n"
_MARK = MAGIC[:4]
_HEADER = struct.Struct("<8sIIQ")
_CHECK = struct.Struct("<I")
_START = _HEADER.size + _CHECK.size
MOST_STRAY = 64 << 20

Bytes = bytes | memoryview


class ProtocolError(Exception):
    """The connection to the runner is broken beyond recovery."""


class Frame(NamedTuple):
    kind: int
    number: int
    payload: memoryview


def frame(kind: int, number: int, payload: Sequence[Bytes]) -> bytes:
    header = _HEADER.pack(MAGIC, kind, number, sum(map(len, payload)))
    check = 0
    for part in payload:
        check = zlib.crc32(part, check)
    return b"".join([header, _CHECK.pack(zlib.crc32(header)), *payload, _CHECK.pack(check)])


class FrameReader:
    """Finds frames in what it is fed, and hands all other bytes to `stray`.

    It holds only bytes that have arrived, whatever a length claims.
    """

    def __init__(self, stray: Callable[[bytes], None]) -> None:
        self._stray = stray
        self._held = bytearray()
        self._skipped = 0

    @property
    def is_inside_frame(self) -> bool:
        return self._held.startswith(_MARK)

    def feed(self, chunk: bytes) -> None:
        self._held += chunk

    def take(self, most: int) -> Frame | None:
        """Return the next frame if it is complete. Its payload may have up to `most` bytes."""
        self.skip()
        held = self._held
        if len(held) < _START:
            return None
        magic, kind, number, length = _HEADER.unpack_from(held)
        if magic != MAGIC and magic.startswith((_MARK + b"\r\r\n", _MARK + b"\n")):
            raise ProtocolError(
                "the connection changes line ends, as a terminal does; "
                "turn the terminal off, as with ssh -T or adb shell -T"
            )
        if magic != MAGIC or not _is_intact(held[:_START]):
            raise ProtocolError("a frame's header was damaged on its way from the runner")
        if length > most:
            raise ProtocolError(f"the runner announces {length:,} bytes; at most {most:,} are due")
        end = _START + length + _CHECK.size
        if len(held) < end:
            return None
        body, self._held, self._skipped = memoryview(held)[_START:end], held[end:], 0
        if not _is_intact(body):
            raise ProtocolError(
                "a frame was damaged on its way from the runner: "
                "bytes were changed or lost, or something printed in the middle of it"
            )
        return Frame(kind, number, body[:length])

    def skip(self) -> None:
        """Hand over the stray bytes before the next frame."""
        held = self._held
        if (start := held.find(_MARK)) < 0:
            # The last bytes may be the first of a frame.
            start = len(held) - max(n for n in range(len(_MARK)) if held.endswith(_MARK[:n]))
        if start:
            self._stray(bytes(held[:start]))
            del held[:start]
            self._skipped += start
        if self._skipped > MOST_STRAY:
            raise ProtocolError(f"the runner floods: {MOST_STRAY >> 20} MiB came, and no frame")


def _is_intact(checked: bytearray | memoryview) -> bool:
    return _CHECK.pack(zlib.crc32(checked[: -_CHECK.size])) == bytes(checked[-_CHECK.size :])
