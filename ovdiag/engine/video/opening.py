"""Opens the kind of source that an address names."""

import ctypes
import sys
from dataclasses import replace
from pathlib import Path

from ovdiag.engine.video.pictures import Pictures
from ovdiag.engine.video.source import Source
from ovdiag.engine.video.streams import LiveSource, VideoFile
from ovdiag.errors import BadInputError
from ovdiag.settings import Settings
from ovdiag.settings.sources import OVERLAPPED, PICTURE_SUFFIXES, is_live

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def is_pictures(address: str) -> bool:
    return not is_live(address) and (
        Path(address).is_dir() or Path(address).suffix.lower() in PICTURE_SUFFIXES
    )


def open_source(address: str, settings: Settings) -> Source:
    if is_live(address):
        return LiveSource(address, settings)
    if is_pictures(address):
        if settings.asks_for_hardware_decoder:
            raise BadInputError(
                "Pictures are decoded only in software. Choose the software decoder, and no "
                "surfaces."
            )
        return Pictures(address)
    return VideoFile(address, settings)


def source_for(settings: Settings, address: str | None) -> Source | None:
    if not address:
        return None
    # In-process, the allocator is the caller's too.
    if not settings.in_process:
        _keep_freed_frames()
    # The decoder has threads of its own even where the loop waits for it, as in OpenCV.
    return open_source(address, replace(settings, decode=OVERLAPPED))


def _keep_freed_frames() -> None:
    """PyAV allocates each converted frame anew, where an application would reuse one buffer.

    glibc would hand each back to the kernel, and the page faults tripled the time of preparing.
    """
    tune = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
    if tune:
        tune(_M_MMAP_THRESHOLD, 32 * 2**20)
        tune(_M_TRIM_THRESHOLD, 128 * 2**20)
