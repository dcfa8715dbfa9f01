"""Hands a decoder's surfaces to the GPU plugin, so that no picture comes back to the CPU."""

import ctypes as c
import sys
from typing import Any

import numpy as np
import openvino as ov

from ovdiag.engine.failures import explain
from ovdiag.engine.feeds import Feed
from ovdiag.engine.inputs.frames import Frame
from ovdiag.engine.properties import read
from ovdiag.engine.video.libva import Display
from ovdiag.engine.video.vaapi import Surface, display_for
from ovdiag.errors import DecoderError
from ovdiag.settings import SURFACE
from ovdiag.settings.devices import is_same_device

_new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_void_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)


def could_share(core: Any, device: str) -> bool:
    """Says whether it is an Intel GPU under Linux. Its drivers may still be missing."""
    return sys.platform == "linux" and "Intel" in str(read(core, device, "FULL_DEVICE_NAME"))


def context_for(core: Any, display: Display) -> Any:
    try:
        return ov.VAContext(core, _new_capsule(display.pointer, None, None))
    except RuntimeError as error:
        raise DecoderError(
            "The OpenCL driver does not take the decoder's surfaces. ovdiag doctor says more.",
            explain(error),
        ) from error


class Sharing:
    """Models that take surfaces must be compiled on its context, and not by the device's name."""

    def __init__(self, core: Any, device: str) -> None:
        if not could_share(core, device):
            raise DecoderError(f"Surfaces need an Intel GPU under Linux, and {device} is none.")
        self.context = context_for(core, display_for(device))
        if not is_same_device(decoding := self.context.get_device_name(), device):
            raise DecoderError(f"Frames are decoded on {decoding}, so {device} cannot take them.")
        # Wrapping a surface takes 0.13 ms, and a decoder uses the same few over and over.
        self._planes: dict[int, tuple[Any, Any]] = {}

    def planes_of(self, surface: Surface) -> tuple[Any, Any]:
        if surface.number not in self._planes:
            made = self.context.create_tensor_nv12(surface.height, surface.width, surface.number)
            self._planes[surface.number] = made
        return self._planes[surface.number]

    def feed(self, compiled: Any, requests: list[Any], ring: list[Frame], index: int) -> Feed:
        """The picture is the ring's input `index`. In the compiled model, it is two planes."""
        ports = list(compiled.inputs)
        names = [ports.pop(index).get_any_name() for _ in ("y", "uv")]
        others = [array for place, array in enumerate(ring[0]) if place != index]
        for request in requests:
            for port, array in zip(ports, others, strict=True):
                tensor = request.get_tensor(port)
                tensor.shape = array.shape
                tensor.data[...] = array
        # In place of pixels, each frame of the ring has room for one surface.
        buffers: list[Frame] = [
            [np.empty(1, object) if place == index else array for place, array in enumerate(frame)]
            for frame in ring
        ]
        held: list[Surface | None] = [None] * len(requests)

        def hand_over(slot: int, frame: int) -> None:
            # A model that is timed alone also passes places that no frame has reached yet.
            surface = buffers[frame][index][0] or buffers[0][index][0]
            # The request holds it until its next call, so the decoder cannot write over it.
            held[slot] = surface
            for name, plane in zip(names, self.planes_of(surface), strict=True):
                requests[slot].set_tensor(name, plane)

        return Feed(SURFACE, hand_over, False, buffers=buffers)
