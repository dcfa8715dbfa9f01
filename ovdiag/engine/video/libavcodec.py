"""A libavcodec that has VA-API, called through ctypes. The one in PyAV's wheel has none."""

import ctypes as c
import functools
from contextlib import suppress
from ctypes.util import find_library
from pathlib import Path
from typing import Any

from ovdiag.errors import DecoderError
from ovdiag.records.ffmpeg import AVCODEC_VERSIONS, offsets

BUNDLED = Path(__file__).parents[2] / "resources/vaapi/libavcodec-va.so"
_LOG_ONLY_ERRORS = 16
_RETURN_POINTERS = (
    "av_buffer_alloc", "av_buffer_ref", "av_frame_alloc", "av_hwdevice_ctx_alloc", "av_mallocz",
    "av_packet_alloc", "avcodec_alloc_context3", "avcodec_find_decoder_by_name",
)  # fmt: skip


class Pointer(c.c_void_p):
    """ctypes would turn a plain one into an int, which it then passes on as 32 bits."""


class Libavcodec:
    def __init__(self, library: c.CDLL) -> None:
        version = library.avcodec_version() >> 16
        if version not in AVCODEC_VERSIONS or c.sizeof(Pointer) != 8:
            raise DecoderError(
                f"ovdiag has not been checked against this box's libavcodec {version}. "
                "The ovdiag bundle has a decoder of its own."
            )
        # libavutil's functions are found through the same handle.
        self.call, self._offsets = library, offsets(version)
        for name in _RETURN_POINTERS:
            getattr(library, name).restype = Pointer
        library.av_get_pix_fmt_name.restype = c.c_char_p
        library.av_log_set_level(_LOG_ONLY_ERRORS)
        self.vaapi_format: int = library.av_get_pix_fmt(b"vaapi")

    def field(self, owner: Pointer, name: str, kind: Any = Pointer) -> Any:
        """Returns a ctypes object that lies in the structure's own memory."""
        if not owner.value:
            raise MemoryError
        return kind.from_address(owner.value + self._offsets[name])

    def content(self, buffer: Pointer) -> Any:
        return self.field(buffer, "AVBufferRef.data")


@functools.cache
def libavcodec() -> Libavcodec:
    if BUNDLED.exists():
        try:
            return Libavcodec(c.CDLL(str(BUNDLED)))
        except OSError as error:
            raise DecoderError("ovdiag's own decoder does not load.", str(error)) from error
    for version in reversed(AVCODEC_VERSIONS):
        with suppress(OSError):
            return Libavcodec(c.CDLL(f"libavcodec.so.{version}"))
    with suppress(OSError):
        if other := find_library("avcodec"):
            return Libavcodec(c.CDLL(other))
    raise DecoderError(
        "FFmpeg's libavcodec is missing or does not load. Install the package ffmpeg, or use the "
        "ovdiag bundle, which has its own."
    )
