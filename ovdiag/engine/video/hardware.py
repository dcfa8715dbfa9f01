"""Decoders in a GPU. One that cannot be used is an error, and software never stands in."""

import sys
from collections.abc import Callable
from typing import Any

from ovdiag.engine.pyav import pyav
from ovdiag.engine.video import vaapi
from ovdiag.errors import DecoderError
from ovdiag.settings import SURFACE, Settings
from ovdiag.settings.sources import HARDWARE, HARDWARE_DECODERS, VAAPI

_QSV_ON_LINUX = (
    "an Intel GPU from Tiger Lake on, with its media driver and libmfx-gen.so.1.2. "
    "On an older one, choose the decoder vaapi"
)
_NEEDS = {
    "qsv": _QSV_ON_LINUX if sys.platform == "linux" else "an Intel GPU with its driver",
    "cuda": "an NVIDIA GPU with its driver",
    "amf": "an AMD GPU with the AMF runtime",
}


def first_that_works(settings: Settings, codec: str, decodes_a_frame: Callable[[str], bool]) -> str:
    """A decoder may open, and fail only at its first frame."""
    if settings.feed == SURFACE:
        _try(VAAPI, decodes_a_frame)
        return VAAPI
    present = [each for each in HARDWARE_DECODERS if _is_present(each)]
    reasons = []
    for kind in present if settings.decoder == HARDWARE else [settings.decoder]:
        try:
            _try(kind, decodes_a_frame)
        except DecoderError as reason:
            reasons.append(f"{kind}: {reason}")
        else:
            return kind
    raise DecoderError(
        f"This box cannot decode {codec} in hardware. {' '.join(reasons)} "
        "Choose the software decoder to go on."
    )


def _is_present(kind: str) -> bool:
    if kind == VAAPI:
        return sys.platform == "linux"
    return kind in pyav().codec.hwaccel.hwdevices_available()


def _try(kind: str, decodes_a_frame: Callable[[str], bool]) -> None:
    needs = f", and needs {_NEEDS[kind]}" if kind in _NEEDS else ""
    if not _is_present(kind):
        raise DecoderError("It is only for Linux." if kind == VAAPI else "This PyAV lacks it.")
    try:
        if not decodes_a_frame(kind):
            raise DecoderError(f"The decoder gave no frame{needs}.")
    except pyav().FFmpegError as error:
        raise DecoderError(f"The decoder does not start{needs}.") from error


def hardware_decoder(kind: str, software: Any, settings: Settings) -> Any:
    """Its frames come back in the CPU's memory, unless the settings ask for surfaces."""
    if kind == VAAPI:
        return vaapi.Decoder(software, settings.device, settings.feed == SURFACE)
    av, name = pyav(), software.codec.canonical_name
    if any(config.device_type.name == kind for config in av.Codec(name, "r").hardware_configs):
        device = av.codec.hwaccel.HWAccel(kind, allow_software_fallback=False)
        decoder = av.CodecContext.create(name, "r", hwaccel=device)
        if not decoder.is_hwaccel:
            raise DecoderError(f"It has no decoder for {name}.")
    elif (own := f"{name.removesuffix('video')}_{kind}") in av.codecs_available:
        # FFmpeg reaches these through decoders of their own, which have no software path.
        decoder = av.CodecContext.create(own, "r")
    else:
        raise DecoderError(f"It has no decoder for {name}.")
    decoder.extradata, decoder.width, decoder.height = (
        software.extradata,
        software.width,
        software.height,
    )
    decoder.open()
    return decoder
