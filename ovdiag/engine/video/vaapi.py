"""Decodes on a GPU through VA-API. A frame stays there as a surface, or is copied back."""

import ctypes as c
import errno
import functools
import threading
from collections import defaultdict
from fractions import Fraction
from typing import Any

import openvino as ov

from ovdiag.engine.properties import pci_address
from ovdiag.engine.pyav import pyav
from ovdiag.engine.video.libavcodec import Pointer, libavcodec
from ovdiag.engine.video.libva import BrokenLinkError, Display, display_of, render_nodes
from ovdiag.errors import DecoderError
from ovdiag.records.video_driver import NO_NODE, decodes_phrase
from ovdiag.settings.devices import device_kind

_END_OF_FILE, _INVALID_DATA, _NO_TIME, _NO_FORMAT = -0x20464F45, -0x41444E49, -(2**63), -1
# FFmpeg's readers may look this far past the end of their data.
_PADDING_BYTES = 64
_ChooseFormat = c.CFUNCTYPE(c.c_int, Pointer, c.POINTER(c.c_int))
# A pixel format, a width and a height.
_Kind = tuple[str, int, int]


def display_for(device: str | None) -> Display:
    """Returns that of the device if it is one of several GPUs, and else the first of Intel's."""
    nodes = render_nodes()
    if not nodes:
        raise BrokenLinkError(NO_NODE)
    address = _address_of(device) if len(nodes) > 1 and device_kind(device) == "GPU" else None
    own = (node for node in nodes if node.is_intel and node.address == address)
    return display_of(next(own, nodes[0]).path)


@functools.cache
def _address_of(device: str) -> str | None:
    return pci_address(ov.Core(), device)


class _Pools:
    """A display's surfaces. A decoder borrows a pool of them, and none is ever destroyed.

    OpenVINO remembers a surface by its number, and VA-API gives that number to the next new one.
    FFmpeg's own pool would be made anew each time that a file starts again.
    """

    def __init__(self, display: Display) -> None:
        lib = libavcodec()
        kind = lib.call.av_hwdevice_find_type_by_name(b"vaapi")
        self.device = lib.call.av_hwdevice_ctx_alloc(kind)
        if not self.device:
            raise DecoderError("This box's FFmpeg was built without VA-API.")
        own = lib.field(lib.content(self.device), "AVHWDeviceContext.hwctx")
        lib.field(own, "AVVAAPIDeviceContext.display").value = display.pointer.value
        if lib.call.av_hwdevice_ctx_init(self.device) < 0:
            raise DecoderError("FFmpeg cannot use the media driver.")
        self._idle, self._lock = defaultdict[_Kind, list[Pointer]](list), threading.Lock()

    def borrow(self, decoder: Pointer) -> tuple[_Kind, Pointer] | None:
        """Returns None if the GPU cannot take the decoder's video."""
        lib, pool = libavcodec(), Pointer()
        fill_in = lib.call.avcodec_get_hw_frames_parameters
        if fill_in(decoder, self.device, lib.vaapi_format, c.byref(pool)) < 0:
            return None
        pixels, width, height, size = (
            lib.field(lib.content(pool), f"AVHWFramesContext.{name}", c.c_int)
            for name in ("sw_format", "width", "height", "initial_pool_size")
        )
        kind = (lib.call.av_get_pix_fmt_name(pixels).decode(), width.value, height.value)
        # It then grows to as many surfaces as are held at once.
        size.value = 0
        with self._lock:
            idle = self._idle[kind].pop() if self._idle[kind] else None
        if not idle and lib.call.av_hwframe_ctx_init(pool) >= 0:
            return kind, pool
        lib.call.av_buffer_unref(c.byref(pool))
        return (kind, idle) if idle else None

    def give_back(self, kind: _Kind, pool: Pointer) -> None:
        with self._lock:
            self._idle[kind].append(pool)


_pools_of = functools.cache(_Pools)
# Cameras open at the same time, and must all get the same display.
_OPENING = threading.Lock()


class Surface:
    """A decoded frame on the GPU. The decoder cannot write over it while this object lives."""

    is_corrupt = False

    def __init__(self, frame: Pointer, time_base: Fraction | None) -> None:
        self._lib, self._frame = libavcodec(), frame
        field = self._lib.field
        # The number 0 is a surface too.
        self.number: int = field(frame, "AVFrame.data", c.c_size_t * 4)[3]
        self.width: int = field(frame, "AVFrame.width", c.c_int).value
        self.height: int = field(frame, "AVFrame.height", c.c_int).value
        pts = field(frame, "AVFrame.pts", c.c_int64).value
        self.pts, self.time_base = None if pts == _NO_TIME else pts, time_base

    @property
    def time(self) -> float | None:
        return float(self.pts * self.time_base) if self.time_base and self.pts is not None else None

    def copied_back(self, pixel_format: str) -> Any:
        """Returns it as PyAV's frame. FFmpeg writes straight into that, so there is one copy."""
        lib, picture = self._lib, pyav().VideoFrame(self.width, self.height, pixel_format)
        target, number = lib.call.av_frame_alloc(), lib.call.av_get_pix_fmt(pixel_format.encode())
        for name, value in (("format", number), ("width", self.width), ("height", self.height)):
            lib.field(target, f"AVFrame.{name}", c.c_int).value = value
        for index, plane in enumerate(picture.planes):
            lib.field(target, "AVFrame.data", c.c_size_t * 4)[index] = plane.buffer_ptr
            lib.field(target, "AVFrame.linesize", c.c_int * 4)[index] = plane.line_size
        # Into a frame that owns no buffer, it would allocate one.
        lib.field(target, "AVFrame.buf").value = lib.call.av_buffer_alloc(c.c_size_t(1)).value
        result = lib.call.av_hwframe_transfer_data(target, self._frame, 0)
        lib.call.av_frame_free(c.byref(target))
        if result < 0:
            raise DecoderError("The media driver does not copy decoded frames back.")
        picture.pts = self.pts
        if self.time_base:
            picture.time_base = self.time_base
        return picture

    def __del__(self) -> None:
        self._lib.call.av_frame_free(c.byref(self._frame))


class Decoder:
    """It is used as PyAV's decoders are, and takes PyAV's packets."""

    def __init__(self, stream: Any, device: str | None, keeps_surfaces: bool) -> None:
        """`stream` is PyAV's software decoder, which knows what the video is."""
        self._context = self._packet = Pointer()
        self._pool: tuple[_Kind, Pointer] | None = None
        with _OPENING:
            self._display, self._lib = display_for(device), libavcodec()
            self._pools = _pools_of(self._display)
        self._stream, self._keeps_surfaces = stream, keeps_surfaces
        self._is_refused, self._has_decoded, self._time_base = False, False, None
        self._color_range = stream.color_range
        call, name = self._lib.call, stream.codec.canonical_name
        if not (codec := call.avcodec_find_decoder_by_name(name.encode())):
            raise DecoderError(
                f"This FFmpeg has no VA-API decoder for {name}. A bundle's has H.264 and HEVC."
            )
        self._context, self._packet = call.avcodec_alloc_context3(codec), call.av_packet_alloc()
        if header := stream.extradata:
            copy = call.av_mallocz(c.c_size_t(len(header) + _PADDING_BYTES))
            c.memmove(copy, header, len(header))
            self._field("extradata").value = copy.value
            self._field("extradata_size", c.c_int).value = len(header)
        if stream.profile == "Baseline":
            # Cameras state it without using the parts of it that GPUs lack.
            call.av_opt_set(self._context, b"hwaccel_flags", b"+allow_profile_mismatch", 0)
        self._choose = _ChooseFormat(self._choose_format)
        self._field("get_format").value = c.cast(self._choose, c.c_void_p).value
        if call.avcodec_open2(self._context, codec, None) < 0:
            self.close()
            raise DecoderError(f"FFmpeg's decoder for {name} does not open.")

    def decode(self, packet: Any) -> list[Any]:
        """Returns frames that are finished. Otherwise inference would wait, and take the blame."""
        call, frames = self._lib.call, []
        result = self._send(packet) if packet and packet.size else self._send_end()
        while result >= 0:
            frame = call.av_frame_alloc()
            if (result := call.avcodec_receive_frame(self._context, frame)) < 0:
                call.av_frame_free(c.byref(frame))
            else:
                frames.append(self._finished(frame))
        if self._is_refused:
            raise self._refusal()
        if result not in (-errno.EAGAIN, _END_OF_FILE):
            pyav().error.err_check(result)
        return frames

    def flush_buffers(self) -> None:
        self._lib.call.avcodec_flush_buffers(self._context)

    def close(self) -> None:
        if self._context:
            self._lib.call.avcodec_free_context(c.byref(self._context))
            self._lib.call.av_packet_free(c.byref(self._packet))
        self._give_back()

    def _field(self, name: str, kind: Any = Pointer) -> Any:
        return self._lib.field(self._context, f"AVCodecContext.{name}", kind)

    def _send(self, packet: Any) -> int:
        lib, self._time_base = self._lib, packet.time_base
        if lib.call.av_new_packet(self._packet, packet.size) < 0:
            raise MemoryError
        c.memmove(lib.field(self._packet, "AVPacket.data"), packet.buffer_ptr, packet.size)
        pts = _NO_TIME if packet.pts is None else packet.pts
        lib.field(self._packet, "AVPacket.pts", c.c_int64).value = pts
        result: int = lib.call.avcodec_send_packet(self._context, self._packet)
        lib.call.av_packet_unref(self._packet)
        return result

    def _send_end(self) -> int:
        return int(self._lib.call.avcodec_send_packet(self._context, None))

    def _finished(self, frame: Pointer) -> Any:
        surface = Surface(frame, self._time_base)
        is_surface = (
            self._lib.field(frame, "AVFrame.format", c.c_int).value == self._lib.vaapi_format
        )
        if not (is_surface and self._pool):
            # A decoder that knows no GPU never asks which format to use.
            raise self._refusal()
        pixel_format = self._pool[0][0]
        if self._keeps_surfaces and pixel_format != "nv12" and self._has_decoded:
            raise self._refusal()
        if self._keeps_surfaces and pixel_format != "nv12":
            raise DecoderError(
                f"OpenVINO takes only surfaces with 8 bits and 4:2:0 colour, and this video is "
                f"{self._stream.pix_fmt}. The decoder vaapi can copy its frames back."
            )
        if not self._display.wait_for(surface.number):
            pyav().error.err_check(_INVALID_DATA)
        self._has_decoded = True
        if self._keeps_surfaces:
            return surface
        picture = surface.copied_back(pixel_format)
        picture.color_range = self._color_range
        return picture

    def _choose_format(self, context: Pointer, offered: Any) -> int:
        """Chooses the GPU or nothing. Left alone, FFmpeg would go on in software."""
        formats: list[int] = []
        while offered[len(formats)] != _NO_FORMAT:
            formats.append(offered[len(formats)])
        self._give_back()
        if self._lib.vaapi_format in formats:
            self._pool = self._pools.borrow(context)
        if self._pool is None:
            self._is_refused = True
            return _NO_FORMAT
        self._field("hw_frames_ctx").value = self._lib.call.av_buffer_ref(self._pool[1]).value
        return self._lib.vaapi_format

    def _give_back(self) -> None:
        if self._pool:
            self._pools.give_back(*self._pool)
        self._pool = None

    def _refusal(self) -> DecoderError:
        if self._has_decoded:
            return DecoderError("The video changed midway to a format that the GPU cannot take.")
        video = self._stream
        about = (video.codec.canonical_name, video.profile, video.pix_fmt)
        return DecoderError(
            f"The GPU does not decode {' '.join(filter(None, about))} at "
            f"{video.width}×{video.height}. "
            f"It takes {decodes_phrase(self._display.largest_sizes()) or 'no usual codec'}."
        )
