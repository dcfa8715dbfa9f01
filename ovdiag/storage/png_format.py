"""The Report inside a PNG, as a compressed text chunk."""

import struct
import zlib

from ovdiag.errors import BadInputError

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_KEYWORD = b"ovdiag-report\0"
_DEFLATE = b"\0"
# The signature and the header chunk, which must come first.
_HEADER_BYTES = 33
_MOST_CHUNKS = 100_000


def embed(png: bytes, text: str) -> bytes:
    """Puts the report ahead of the pixels, so that a picture that is cut short keeps it."""
    body = b"zTXt" + _KEYWORD + _DEFLATE + zlib.compress(text.encode("ascii"))
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return png[:_HEADER_BYTES] + chunk + png[_HEADER_BYTES:]


def holds_report(head: bytes) -> bool:
    """Says whether a file's first bytes are those of a picture that `embed` made."""
    return head.startswith(SIGNATURE) and head.startswith(_KEYWORD, _HEADER_BYTES + 8)


def extract(png: bytes, most_bytes: int) -> bytes | None:
    """Returns the report, cut at `most_bytes` + 1. A small file cannot unpack into a huge one."""
    at = len(SIGNATURE)
    for _ in range(_MOST_CHUNKS):
        if at + 8 > len(png):
            break
        length, kind = struct.unpack_from(">I4s", png, at)
        start, at = at + 8, at + 12 + length
        # A picture optimiser may have stored it uncompressed.
        if kind in (b"zTXt", b"tEXt") and png.startswith(_KEYWORD, start):
            body = png[start - 4 : at - 4]
            if struct.pack(">I", zlib.crc32(body)) != png[at - 4 : at]:
                raise BadInputError("the report inside it is damaged or cut short.")
            text = body[4 + len(_KEYWORD) :]
            return _inflate(text[1:], most_bytes) if kind == b"zTXt" else text
    return None


def _inflate(packed: bytes, most_bytes: int) -> bytes:
    try:
        return zlib.decompressobj().decompress(packed, most_bytes + 1)
    except zlib.error as error:
        raise BadInputError("the report inside it is damaged.") from error
