"""Clips, pictures and an RTSP camera on loopback."""

import base64
import itertools
import re
import socket
import struct
import threading
import time
from contextlib import suppress

import av
import numpy as np


def scene(width, height, step=0):
    """Colours that vary in both directions, with detail that a wrong resize would smear."""
    coarse = np.random.default_rng(step).integers(30, 226, (18, 24, 3), np.uint8)
    return av.VideoFrame.from_ndarray(coarse, "rgb24").reformat(width, height)


def write_clip(path, size=(320, 240), frames=30, codec="libx264", pixels="yuv420p", **options):
    fps, rotation = options.pop("fps", 30), options.pop("rotation", 0)
    with path.open("wb") as file, av.open(file, "w", options.pop("format", None), options) as video:
        stream = video.add_stream(codec, fps)
        if rotation:
            stream.set_display_rotation(rotation)
        stream.width, stream.height, stream.pix_fmt, stream.gop_size = *size, pixels, 10
        if codec == "libx264":
            stream.options = {"preset": "ultrafast", "threads": "1"}
        for step in range(frames):
            video.mux(stream.encode(scene(*size, step)))
        video.mux(stream.encode(None))
    return path


def with_red_square(step, has_square=True):
    """A grey BGR picture of 192×96, with a square that fills a cell once it is letterboxed."""
    random = np.random.default_rng(step)
    picture = np.kron(
        random.integers(60, 200, (6, 12, 1), np.uint8), np.ones((16, 16, 3), np.uint8)
    )
    if has_square:
        top, left = 16 * random.integers(0, 6), 16 * random.integers(0, 12)
        picture[top : top + 16, left : left + 16] = (0, 0, 255)
    return picture


def tinted(step):
    """A BGR picture that is mostly red, green or blue, in that order."""
    picture = np.kron(
        np.random.default_rng(step).integers(0, 120, (8, 8, 3), np.uint8),
        np.ones((8, 8, 1), np.uint8),
    )
    picture[..., 2 - step % 3] += 120
    return picture


def write_frames(path, pictures):
    """Writes BGR pictures as a video that loses nothing."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("ffv1", 25)
        stream.height, stream.width, stream.pix_fmt = *pictures[0].shape[:2], "bgr0"
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        file.mux(stream.encode(None))
    return path


def red_squares(folder, frames=96, has_square=True):
    pictures = [with_red_square(step, has_square) for step in range(frames)]
    return write_frames(folder / "squares.mkv", pictures)


def write_picture(path, size=(320, 240), codec="png"):
    pixels = "yuvj420p" if codec == "mjpeg" else "rgb24"
    return write_clip(path, size, 1, codec, pixels, format="image2pipe")


class Camera:
    """Serves H.264 over RTSP's own TCP connection. After `frames` it hangs up, or goes silent."""

    PASSWORD = "s3cr3t"

    def __init__(self, folder, frames=10**9, goes_silent=False, fps=30):
        raw = write_clip(folder / "camera.h264", frames=10).read_bytes()
        self._units = [unit for unit in re.split(b"\0?\0\0\x01", raw) if unit]
        self._frames, self._goes_silent, self._fps = frames, goes_silent, fps
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._closing, self.connections = threading.Event(), 0
        self.port = self._listener.getsockname()[1]
        self.address = f"rtsp://admin:{self.PASSWORD}@127.0.0.1:{self.port}/yard"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._closing.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError):
            while request := client.recv(4096).decode():
                client.sendall(self._answer(request).encode())
                if request.startswith("PLAY"):
                    self._play(client)
                    return

    def _answer(self, request):
        head, body = f"CSeq: {re.search(r'CSeq: ([0-9]+)', request)[1]}\r\n", ""
        if base64.b64encode(f"admin:{self.PASSWORD}".encode()).decode() not in request:
            return f'RTSP/1.0 401 Unauthorized\r\n{head}WWW-Authenticate: Basic realm="c"\r\n\r\n'
        if request.startswith("DESCRIBE"):
            body = "v=0\r\ns=yard\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
        if request.startswith("SETUP"):
            head += "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
        return f"RTSP/1.0 200 OK\r\n{head}Content-Length: {len(body)}\r\n\r\n{body}"

    def _play(self, client):
        numbers, frame, begun = itertools.count(), 0, time.monotonic()
        for unit in itertools.cycle(self._units):
            is_picture = unit[0] & 31 in (1, 5)
            # On TCP a unit of up to 64 KiB needs no splitting.
            fields = (is_picture << 7 | 96, next(numbers) % 2**16, frame * 90000 // self._fps, 1)
            packet = struct.pack("!BBHII", 0x80, *fields) + unit
            client.sendall(struct.pack("!cBH", b"$", 0, len(packet)) + packet)
            frame += is_picture
            if self._closing.wait(begun + frame / self._fps - time.monotonic()):
                return
            if frame >= self._frames:
                self._closing.wait(60 * self._goes_silent)
                return
