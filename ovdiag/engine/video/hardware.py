"""Decoders in a GPU. One that cannot be used is an error, and software never stands in."""

from collections.abc import Callable
from typing import Any

from ovdiag.engine.pyav import pyav
from ovdiag.errors import MeasureError
from ovdiag.settings.sources import HARDWARE, HARDWARE_DECODERS

_NEEDS = {
    "qsv": "an Intel GPU with its media driver and VPL runtime",
    "cuda": "an NVIDIA GPU with its driver",
    "amf": "an AMD GPU with the AMF runtime",
}


class _UnusableError(Exception):
    """The message says why."""


def first_that_works(asked: str, codec: str, decodes_a_frame: Callable[[str], bool]) -> str:
    """A decoder may open, and fail only at its first frame."""
    built_in = pyav().codec.hwaccel.hwdevices_available()
    kinds = (
        [each for each in HARDWARE_DECODERS if each in built_in] if asked == HARDWARE else [asked]
    )
    reasons = []
    for kind in kinds:
        try:
            if kind not in built_in:
                raise _UnusableError(f"this PyAV has only {', '.join(built_in) or 'software'}")
            if decodes_a_frame(kind):
                return kind
            raise _UnusableError(f"it gave no frame, and needs {_NEEDS.get(kind, 'its driver')}")
        except _UnusableError as reason:
            reasons.append(f"{kind}: {reason}.")
        except pyav().FFmpegError:
            reasons.append(
                f"{kind}: it does not start, and needs {_NEEDS.get(kind, 'its driver')}."
            )
    raise MeasureError(
        f"This box cannot decode {codec} in hardware. {' '.join(reasons)} "
        "Choose the software decoder to go on."
    )


def hardware_decoder(kind: str, software: Any) -> Any:
    """Its frames come back in the CPU's memory."""
    av, name = pyav(), software.codec.canonical_name
    if any(config.device_type.name == kind for config in av.Codec(name, "r").hardware_configs):
        device = av.codec.hwaccel.HWAccel(kind, allow_software_fallback=False)
        decoder = av.CodecContext.create(name, "r", hwaccel=device)
        if not decoder.is_hwaccel:
            raise _UnusableError(f"it has no decoder for {name}")
    elif (own := f"{name.removesuffix('video')}_{kind}") in av.codecs_available:
        # FFmpeg reaches these through decoders of their own, which have no software path.
        decoder = av.CodecContext.create(own, "r")
    else:
        raise _UnusableError(f"it has no decoder for {name}")
    decoder.extradata, decoder.width, decoder.height = (
        software.extradata,
        software.width,
        software.height,
    )
    decoder.open()
    return decoder
