"""Tries each link from a GPU's device file to a surface that OpenVINO takes."""

import ctypes
import os
from contextlib import closing
from dataclasses import replace

import openvino as ov

from ovdiag.engine.surfaces import context_for
from ovdiag.engine.video.libavcodec import libavcodec
from ovdiag.engine.video.libva import BrokenLinkError, Display, display_of
from ovdiag.engine.video.opening import open_source
from ovdiag.errors import DecoderError
from ovdiag.records.protocol import TryVideoDriver
from ovdiag.records.video_driver import VideoDriver
from ovdiag.settings import SURFACE, Settings


def try_video_driver(asked: TryVideoDriver) -> VideoDriver:
    for name in asked.without:
        os.environ.pop(name, None)
    try:
        display = display_of(asked.node)
    except BrokenLinkError as error:
        return VideoDriver(broken_link=error.link, log=error.detail or "")
    found = VideoDriver(
        name=display.driver,
        largest=display.largest_sizes(),
        shares_surfaces=_shares(display) if asked.device else None,
        has_qsv=_loads(asked.qsv_library),
    )
    try:
        libavcodec()
    except DecoderError as error:
        return replace(found, decoder_error=str(error))
    return (
        replace(found, video_error=_why_not(asked.source, asked.device)) if asked.source else found
    )


def _shares(display: Display) -> bool:
    try:
        context_for(ov.Core(), display)
    except DecoderError:
        return False
    return True


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _why_not(source: str, device: str | None) -> str:
    try:
        with closing(open_source(source, Settings(device=device, feed=SURFACE))):
            return ""
    except DecoderError as error:
        return str(error)
