"""Writing video: the built-in clip, a smaller copy, and a few seconds of a live source."""

import itertools
import math
import os
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import numpy as np

from ovdiag.engine.loops import now
from ovdiag.engine.pyav import pyav
from ovdiag.engine.video.streams import LiveSource, VideoFile
from ovdiag.settings import Settings
from ovdiag.settings.sources import OVERLAPPED

_WIDTH, _HEIGHT, _FPS, _FRAMES = 1920, 1080, 30, 60
# What a 1080p security camera is usually set to. Decoding time grows with it.
_BITS_PER_S = 6_000_000
_RECORDING_S, _MOST_RECORDED_BYTES = 3.0, 100 * 2**20


def write_builtin(path: Path) -> None:
    """A textured scene that pans, with a patch that moves across it."""
    av, random = pyav(), np.random.default_rng(0)

    def blotches(across: int, width: int, height: int) -> np.ndarray:
        coarse = random.integers(0, 256, (across * height // width, across, 3), np.uint8)
        picture = av.VideoFrame.from_ndarray(coarse, "rgb24")
        return np.asarray(picture.reformat(width, height, interpolation="BICUBIC").to_ndarray())

    size = (_WIDTH + 4 * _FRAMES, _HEIGHT + 2 * _FRAMES)
    scene, patch = blotches(12, *size) // 4 * 3 + blotches(400, *size) // 4, blotches(30, 320, 320)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{os.getpid()}-{path.name}")
    with av.open(str(draft), "w") as file:
        has_h264 = "libx264" in av.codecs_available
        stream = file.add_stream("libx264" if has_h264 else "mpeg4", _FPS)
        stream.width, stream.height, stream.bit_rate = _WIDTH, _HEIGHT, _BITS_PER_S
        stream.gop_size, stream.thread_type = _FPS, "FRAME"
        stream.options = {"preset": "superfast"} if has_h264 else {}
        for step in range(_FRAMES):
            pixels = scene[2 * step :, 3 * step :][:_HEIGHT, :_WIDTH].copy()
            pixels[400:720, 25 * step : 25 * step + 320] = patch
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(stream.encode(None))
    draft.replace(path)


def shrink(address: str, size: tuple[int, ...], path: Path) -> None:
    """Its first seconds, in the same codec and with as many bits for each pixel."""
    with (
        closing(VideoFile(address, Settings(decode=OVERLAPPED))) as source,
        pyav().open(str(path), "w") as file,
    ):
        footage, decoder = source.footage, source.stream.codec_context
        rate = Fraction(footage.fps or _FPS).limit_denominator(1001)
        stream = file.add_stream(decoder.codec.canonical_name, rate)
        stream.width, stream.height = size
        stream.pix_fmt, stream.gop_size = decoder.pix_fmt, _FPS
        bits_per_s = source.stream.bit_rate or source.container.bit_rate or _BITS_PER_S
        stream.bit_rate = int(bits_per_s * math.prod(size) / (footage.width * footage.height))
        stream.options = {"preset": "superfast"} if footage.codec in ("h264", "hevc") else {}
        for number, frame in enumerate(itertools.islice(source.frames(), _FRAMES)):
            small = frame.reformat(*size)
            small.pts, small.time_base, small.pict_type = number, 1 / rate, 0
            file.mux(stream.encode(small))
        file.mux(stream.encode(None))


def record(settings: Settings, path: Path) -> None:
    """From a key frame on, and not encoded again."""
    source = LiveSource(settings.source or "", Settings(camera_format=settings.camera_format))
    period = 1 / Fraction(source.footage.fps or _FPS).limit_denominator(1001)
    with pyav().open(str(path), "w", format="nut") as file:
        stream = file.add_stream_from_template(source.stream, opaque=True)
        count, size_bytes, begun = 0, 0, now()
        for packet in source.packets():
            if not count:
                # A stream that marks no key frames is taken as it comes, after a while.
                if not packet.is_keyframe and now() - begun < 3 * _RECORDING_S:
                    continue
                begun = now()
            size_bytes += packet.size
            packet.stream, packet.time_base = stream, period
            packet.pts = packet.dts = count
            file.mux(packet)
            count += 1
            if now() - begun > _RECORDING_S or size_bytes > _MOST_RECORDED_BYTES:
                break
    source.close()
