"""Where frames come from, and the further models that see each frame."""

import re

from ovdiag.errors import BadInputError

CLIP = "builtin:clip"
HOST, DEVICE = PREPARING = ("host", "device")
SERIAL, OVERLAPPED = DECODING = ("serial", "overlapped")
# `hardware` takes the first of the others that works.
SOFTWARE, HARDWARE, VAAPI = "software", "hardware", "vaapi"
HARDWARE_DECODERS = (VAAPI, "qsv", "d3d11va", "cuda", "amf", "drm")
DECODERS = (SOFTWARE, HARDWARE, *HARDWARE_DECODERS)
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".tif", ".tiff")
# For pickers and drops. FFmpeg goes by the content.
VIDEO_SUFFIXES = (".mp4", ".mkv", ".avi", ".mov", ".webm", ".m4v", ".ts", ".mpg", ".h264", ".h265")
MOST_CAMERAS, LEAST_FPS, MOST_FPS = 256, 0.5, 1000.0
# Frames differ in what they cost to decode, so a slice of video must hold many.
VIDEO_SLICE_S = 0.25
# As v4l2-ctl spells them, and as FFmpeg does.
_FORMAT_NAMES = {"mjpg": "mjpeg", "yuyv": "yuyv422", "uyvy": "uyvy422"}
_CAMERA = re.compile(r"/dev/(video\d+|v4l/.+)")
_DEVICE_AT_END = re.compile(r"(.+)@((?:[A-Za-z]{3,6}(?:\.?\d+)?)(?::[\w.,() -]+)?)")
# The pace to assume for a camera that states none.
CAMERA_FPS = 30.0


def is_stream(source: str) -> bool:
    return source.startswith("rtsp://")


def is_camera(source: str) -> bool:
    return bool(_CAMERA.fullmatch(source))


def is_live(source: str | None) -> bool:
    """It sets its own pace, and cannot be played twice."""
    return source is not None and (is_stream(source) or is_camera(source))


def camera_options(camera_format: str | None) -> dict[str, str]:
    """Such as "mjpeg 1920x1080 30", in any order, as the options of FFmpeg's V4L2 input."""
    patterns = {
        "video_size": r"[1-9]\d{0,4}x[1-9]\d{0,4}",
        "framerate": r"[1-9]\d{0,3}(\.\d{1,3})?",
        "input_format": r"[a-z][a-z0-9_]{1,20}",
    }
    words = re.findall(
        r"[^\s,;@]+", (camera_format or "").lower().replace("×", "x").replace("fps", "")
    )
    found = {
        name: _FORMAT_NAMES.get(word, word)
        for word in words
        for name, pattern in patterns.items()
        if re.fullmatch(pattern, word)
    }
    if len(found) != len(words):
        raise BadInputError(
            f"'{camera_format}' is not a camera's format, size and rate, such as "
            "mjpeg,1920x1080,30."
        )
    return found


def source_name(source: str) -> str:
    """Short, and without an address's password or query."""
    if is_stream(source):
        return "rtsp://" + re.split(r"[/?#]", source[7:].rpartition("@")[2])[0]
    return source if is_camera(source) else re.split(r"[\\/]", source.rstrip("\\/"))[-1]


def split_also(entry: str) -> tuple[str, str | None]:
    """`MODEL@DEVICE`, or a model alone, whose path may itself hold an @."""
    placed = _DEVICE_AT_END.fullmatch(entry)
    return (placed[1], placed[2]) if placed else (entry, None)
