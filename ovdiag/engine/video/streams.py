"""Frames from a video file, a camera or an RTSP stream."""

import itertools
import math
import os
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ovdiag.engine.loops import now
from ovdiag.engine.pyav import pyav
from ovdiag.engine.video import vaapi
from ovdiag.engine.video.hardware import first_that_works, hardware_decoder
from ovdiag.engine.video.source import Source
from ovdiag.engine.video.turning import Turner
from ovdiag.errors import BadInputError, DecoderError, MeasureError
from ovdiag.records.video import Footage
from ovdiag.settings import SURFACE, Settings
from ovdiag.settings.sources import OVERLAPPED, camera_options, is_camera

_OPENING_S, SILENCE_S = 10.0, 5.0
_SLACK_FRAMES = 3
# Enough to reach a key frame in a live stream.
_TRIAL_PACKETS = 300
# The frames from which a rate is counted.
_LEAST_COUNTED = 10
# Over USB 2, a large picture that is not compressed comes slower than this.
_SLOW_CAMERA_FPS = 14
# To sample a long video, it jumps this many frames or more, and then takes one frame in a few.
_LEAST_JUMP_FRAMES, _FRAMES_TO_A_SAMPLE = 60, 4
_BUSY_OR_REFUSING = "Is another program using it? v4l2-ctl --list-formats-ext lists its formats."
_SILENT = "it stopped answering"
_CAMERA_HINTS = {
    "FileNotFoundError": "It is not there; ls /dev/video* lists the cameras.",
    "PermissionError": "Join the video group: sudo usermod -aG video $USER",
}


class _Container(Source):
    def __init__(self, address: str, settings: Settings) -> None:
        super().__init__(address)
        self._address, self._settings = address, settings
        self._bad_packets = 0
        self._hardware: str | None = None
        self._decoder: Any = None
        self._open()
        self._turner = Turner(self._rotation())
        decoder, rate = self.stream.codec_context, self._frame_rate()
        if settings.asks_for_hardware_decoder:
            self._choose_hardware(decoder.codec.canonical_name)
        size = self._turner.size(decoder.width, decoder.height)
        is_full_range = decoder.color_range == pyav().video.reformatter.ColorRange.JPEG
        self.footage = Footage(decoder.name, *size, rate, self._hardware, is_full_range)

    def _choose_hardware(self, codec: str) -> None:
        try:
            if self._settings.feed == SURFACE and self._turner.turns:
                raise DecoderError("The video is stored turned, and a surface is not turned back.")
            self._hardware = first_that_works(self._settings, codec, self._decodes_a_frame)
        except DecoderError:
            self.close()
            raise

    def _rotation(self) -> int:
        """Returns the degrees to the left by which its frames must be turned."""
        return 0

    def _frame_rate(self) -> float | None:
        return float(self.stream.guessed_rate or 0) or None

    def _decodes_a_frame(self, kind: str) -> bool:
        """A live source goes on from there. A file is opened again for its first frame."""
        self._close_decoder()
        self._decoder = hardware_decoder(kind, self.stream.codec_context, self._settings)
        for packet in itertools.islice(self.container.demux(self.stream), _TRIAL_PACKETS):
            # A stream that is joined between key frames begins with packets of no use.
            with suppress(pyav().InvalidDataError):
                if self._decoder.decode(packet):
                    return True
        return False

    def _close_decoder(self) -> None:
        """PyAV's decoders close themselves."""
        if isinstance(self._decoder, vaapi.Decoder):
            self._decoder.close()

    @abstractmethod
    def _connect(self) -> Any: ...

    def close(self) -> None:
        self._close_decoder()
        self.container.close()

    def _open(self) -> None:
        self.container = self._connect()
        self.stream = self.container.streams.best("video")
        decoder = self.stream.codec_context if self.stream else None
        is_cover = self.stream and self.stream.disposition & pyav().stream.Disposition.attached_pic
        if not self.container.streams or (decoder and decoder.width and not decoder.format):
            raise BadInputError(f"{self.name} is damaged or cut short: no frame can be decoded.")
        if is_cover or not (decoder and decoder.width and decoder.format):
            raise BadInputError(f"{self.name} holds no video that can be decoded.")
        decoder.thread_type = "AUTO" if self._settings.decode == OVERLAPPED else "NONE"
        self._decoder = (
            hardware_decoder(self._hardware, decoder, self._settings) if self._hardware else decoder
        )

    def _decode(self, packet: Any) -> list[Any]:
        begun = now()
        try:
            frames: list[Any] = self._decoder.decode(packet)
        except pyav().FFmpegError:
            self._bad_packets += 1
            return []
        self.decoded += len(frames)
        for frame in frames:
            self._bad_packets += frame.is_corrupt
            width, height = self._turner.size(frame.width, frame.height)
            if (width, height) != (self.footage.width, self.footage.height):
                raise MeasureError(
                    f"{self.name} changed from {self.footage.width}×{self.footage.height} to "
                    f"{width}×{height} after {self.decoded - 1:,} frames. Figures for "
                    "two sizes would not mix, so the run ended there."
                )
        frames = [self._turner.upright(frame) for frame in frames]
        self.decode_s += now() - begun
        return frames


class VideoFile(_Container):
    def _rotation(self) -> int:
        """Reads it from the first frame, which is the only place where PyAV tells it."""
        with self._connect() as container, suppress(pyav().FFmpegError):
            stream = container.streams[self.stream.index]
            stream.codec_context.thread_type = "NONE"
            return int(next((frame.rotation for frame in container.decode(stream)), 0))
        # The damage is named when it is played.
        return 0

    def _frame_rate(self) -> float | None:
        """Returns the frames in a second. A file whose rate varies has its mean counted."""
        stream, claimed = self.stream, super()._frame_rate()
        if stream.frames and stream.duration and stream.average_rate:
            return float(stream.average_rate)
        stamps = []
        # Damage is named when it is played.
        with self._connect() as container, suppress(pyav().FFmpegError):
            for packet in itertools.islice(container.demux(stream.index), _TRIAL_PACKETS):
                if packet.size and packet.pts is not None:
                    stamps.append(float(packet.pts * packet.time_base))
        if len(set(stamps)) < _LEAST_COUNTED:
            return claimed
        counted = (len(stamps) - 1) / (max(stamps) - min(stamps))
        return claimed if claimed and math.isclose(claimed, counted, rel_tol=0.1) else counted

    def _connect(self) -> Any:
        av, path = pyav(), Path(self._address)
        if not os.path.exists(path):  # noqa: PTH110  (Path's can raise)
            raise BadInputError(f"There is no video {path}.")
        try:
            # A playlist must not make FFmpeg contact the addresses in it.
            options = {"protocol_whitelist": "file"}
            return av.open(f"file:{path}", container_options=options, metadata_errors="replace")
        except OSError as error:
            raise BadInputError(f"{self.name} cannot be read: {error.strerror}.") from error
        except av.FFmpegError as error:
            raise BadInputError(
                f"{self.name} is no video, or is damaged. An .mp4 that was cut short while "
                "recording or copying has lost its index.",
                error.strerror,
            ) from error

    def frames(self) -> Iterator[Any]:
        for number in itertools.count():
            # Opening it again costs several frames' time, so it is the last resort.
            count = (yield from self._one_pass()) if number and self._rewound() else 0
            if not count:
                self.close()
                self._open()
                count = yield from self._one_pass()
            if not count:
                raise BadInputError(f"{self.name} is damaged: no frame of it can be decoded.")

    def spread(self, count: int) -> Iterator[Any]:
        length_s = (self.container.duration or 0) / pyav().time_base
        frames = self.stream.frames or length_s * (self.footage.fps or 0)
        if frames <= max(count, _LEAST_JUMP_FRAMES) * _FRAMES_TO_A_SAMPLE or not length_s:
            step = math.ceil(frames / count) or _FRAMES_TO_A_SAMPLE
            yield from itertools.islice(self._one_pass(), 0, count * step, step)
            return
        jumps = max(1, min(count, int(frames // _LEAST_JUMP_FRAMES)))
        first_s, reached_s = (self.container.start_time or 0) / pyav().time_base, -math.inf
        for jump in range(jumps):
            self.container.seek(int((first_s + length_s * jump / jumps) * pyav().time_base))
            self._decoder.flush_buffers()
            # A jump lands on a key frame, which may lie before what the last one has read.
            new = _after(reached_s, self._one_pass())
            for frame in itertools.islice(
                new, 0, (count // jumps - 1) * _FRAMES_TO_A_SAMPLE + 1, _FRAMES_TO_A_SAMPLE
            ):
                reached_s = frame.time or reached_s
                yield frame

    def _rewound(self) -> bool:
        try:
            self.container.seek(self.stream.start_time or 0, stream=self.stream)
        except pyav().FFmpegError:
            return False
        self._decoder.flush_buffers()
        return True

    def _one_pass(self) -> Any:
        frames = packets = last_pts = self._bad_packets = 0
        for packet in self._packets():
            packets += packet is not None
            for frame in self._decode(packet):
                frames, last_pts = frames + 1, frame.pts or 0
                yield frame
            if self._bad_packets and not self.damage:
                self.damage = f"{self.name} is damaged near frame {frames + 1:,}; the rest is used."
        # Frames are also missing from a trimmed file, or where a recorder skipped some.
        played = last_pts - (self.stream.start_time or 0)
        ends_early = played * (1 + _SLACK_FRAMES / max(1, frames)) < (self.stream.duration or 0)
        if packets < self.stream.frames and ends_early:
            left = f"{frames:,} of its {self.stream.frames:,} frames"
            self.damage = f"{self.name} is cut short: {left} are used."
        return frames

    def _packets(self) -> Iterator[Any]:
        """Ends with None, which empties the decoder."""
        try:
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)
        except pyav().FFmpegError:
            self._bad_packets += 1
        yield None


class LiveSource(_Container):
    def __init__(self, address: str, settings: Settings) -> None:
        super().__init__(address, settings)
        self.remark = raw_camera_remark(self.footage) if is_camera(address) else None

    def _connect(self) -> Any:
        av, camera = pyav(), is_camera(self._address)
        # Over UDP, a busy box would lose packets and decode damaged frames.
        options = {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
        options = camera_options(self._settings.camera_format) if camera else options
        try:
            return av.open(
                self._address,
                format="v4l2" if camera else "rtsp",
                container_options=options,
                timeout=(_OPENING_S, SILENCE_S),
                metadata_errors="replace",
            )
        except (av.FFmpegError, ValueError) as error:
            hint = "Check the address, and the user and password in it."
            if camera:
                hint = _CAMERA_HINTS.get(type(error).__name__, _BUSY_OR_REFUSING)
            # The error's own text holds the address, password and all.
            raise MeasureError(f"{self.name} cannot be opened: {_why(error)}. {hint}") from None

    def packets(self) -> Iterator[Any]:
        reason, count, waiting_since = "the other side closed it", 0, now()
        try:
            for packet in self.container.demux(self.stream):
                # On a timeout FFmpeg first hands over the frame that it held back.
                if now() - waiting_since >= SILENCE_S:
                    reason = _SILENT
                    break
                if packet.size:
                    count += 1
                    yield packet
                waiting_since = now()
        except pyav().FFmpegError as error:
            reason = _why(error)
        raise MeasureError(f"{self.name} dropped after {count:,} frames: {reason}.")

    def frames(self) -> Iterator[Any]:
        for packet in self.packets():
            yield from self._decode(packet)
            if self.decoded <= 1:
                # A stream that is joined between key frames begins with packets of no use.
                self._bad_packets = 0
            elif self._bad_packets:
                self.damage = f"{self.name} sent damaged frames; the rest are used."


def _after(time_s: float, frames: Iterator[Any]) -> Iterator[Any]:
    return (frame for frame in frames if frame.time is None or frame.time > time_s)


def raw_camera_remark(footage: Footage) -> str | None:
    if footage.codec != "rawvideo" or (footage.fps or math.inf) >= _SLOW_CAMERA_FPS:
        return None
    return (
        f"The camera sends raw pictures at only {footage.fps:g} fps, so nothing is decoded. "
        "If your program asks it for MJPEG, set the camera format to mjpeg."
    )


def _why(error: Exception) -> str:
    if isinstance(error, pyav().error.ExitError):
        return _SILENT
    return str(getattr(error, "strerror", "this system has no V4L2")).lower()
