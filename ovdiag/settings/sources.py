"""Where frames come from, and the further models that see each frame."""

import re

CLIP = "builtin:clip"
HOST, DEVICE = PREPARING = ("host", "device")
SERIAL, OVERLAPPED = DECODING = ("serial", "overlapped")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
# For pickers and drops. FFmpeg goes by the content.
VIDEO_SUFFIXES = (".mp4", ".mkv", ".avi", ".mov", ".webm", ".m4v", ".ts", ".mpg", ".h264", ".h265")
# Frames differ in what they cost to decode, so a slice of video must hold many.
VIDEO_SLICE_S = 0.25
_CAMERA = re.compile(r"/dev/(video\d+|v4l/.+)")
_DEVICE_AT_END = re.compile(r"(.+)@((?:[A-Za-z]{3,6}(?:\.?\d+)?)(?::[\w.,() -]+)?)")


def is_stream(source: str) -> bool:
    return source.startswith("rtsp://")


def is_camera(source: str) -> bool:
    return bool(_CAMERA.fullmatch(source))


def is_live(source: str | None) -> bool:
    """It sets its own pace, and cannot be played twice."""
    return source is not None and (is_stream(source) or is_camera(source))


def source_name(source: str) -> str:
    """Short, and without an address's password or query."""
    if is_stream(source):
        return "rtsp://" + re.split(r"[/?#]", source[7:].rpartition("@")[2])[0]
    return source if is_camera(source) else re.split(r"[\\/]", source.rstrip("\\/"))[-1]


def split_also(entry: str) -> tuple[str, str | None]:
    """`MODEL@DEVICE`, or a model alone, whose path may itself hold an @."""
    placed = _DEVICE_AT_END.fullmatch(entry)
    return (placed[1], placed[2]) if placed else (entry, None)
