"""The five ways of getting a frame to a request."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import openvino as ov

from ovdiag.engine.inputs.frames import Frame
from ovdiag.engine.properties import as_word, capabilities, read
from ovdiag.settings import VIRTUAL_DEVICES, ZERO_COPY
from ovdiag.settings.devices import device_kind

# Gives the request in a slot the frame at a place in the ring.
Put = Callable[[int, int], None]


@dataclass(frozen=True)
class Feed:
    name: str
    put: Put
    # None where only the plugin knows.
    copies_frames: bool | None
    note: str | None = None
    # Where new frames must be written, if not in the ring.
    buffers: list[Frame] | None = None


class Feeds:
    """Binds fresh requests to one feed. A request that has shared an array must not be reused."""

    def __init__(
        self, core: Any, device: str, compiled: Any, ring: list[Frame], is_batched: bool
    ) -> None:
        self._is_batched = is_batched
        self._core, self._device, self._ring = core, device, ring
        self._ports = list(compiled.inputs)
        self._on_cpu = device_kind(device) == "CPU"

    def bind(self, asked: str, requests: list[Any]) -> Feed:
        if not self._is_batched:
            return self._bind(asked, requests)
        # The batching thread copies every tensor that is set, and aborts on one in device memory.
        if asked == "device":
            note = "Device tensors do not work with automatic batching, so each frame is copied in."
            return replace(self._bind("copy", requests), note=note)
        feed = self._bind(asked, requests)
        return feed if asked == "none" else replace(feed, copies_frames=True)

    def _bind(self, asked: str, requests: list[Any]) -> Feed:
        context = self._context() if asked in ("host", "device", ZERO_COPY) else None
        if asked == "copy":
            return Feed("copy", self._copying(requests), True)
        if asked == "none":
            for slot in range(len(requests)):
                self._copying(requests)(slot, 0)
            varies = len({tuple(array.shape for array in frame) for frame in self._ring}) > 1
            note = "With no new frames, only the first data shape is used."
            return Feed(
                "none", lambda slot, frame: None, self._plugin_copies(), note if varies else None
            )
        if context is None:
            if asked == ZERO_COPY and device_kind(self._device) not in ("CPU", *VIRTUAL_DEVICES):
                asked = "host"
            note = f"{self._device} has no {asked} tensors, so a shared array is used."
            return self._shared(requests, note if asked in ("host", "device") else None)
        if asked == "device":
            return self._in_device_memory(requests, context)
        return self._in_host_tensors(requests, context)

    def _context(self) -> Any:
        if self._on_cpu or device_kind(self._device) in VIRTUAL_DEVICES:
            return None
        try:
            return self._core.get_default_context(self._device)
        except RuntimeError:
            return None

    def _plugin_copies(self) -> bool | None:
        """Whether a GPU's plugin copies even its own host tensors. None where only it knows."""
        known = capabilities(self._core, self._device) if device_kind(self._device) == "GPU" else ()
        if known and "GPU_USM_MEMORY" not in known:
            return True
        return False if known and is_integrated(self._core, self._device) else None

    def _copying(self, requests: list[Any]) -> Put:
        ring = self._ring
        tensors = [[request.get_tensor(port) for port in self._ports] for request in requests]
        if any(port.get_partial_shape().is_dynamic for port in self._ports):

            def reshape_and_copy(slot: int, frame: int) -> None:
                for tensor, array in zip(tensors[slot], ring[frame], strict=True):
                    tensor.shape = array.shape
                    tensor.data[...] = array

            return reshape_and_copy
        views = [[tensor.data for tensor in own] for own in tensors]

        def copy(slot: int, frame: int) -> None:
            for view, array in zip(views[slot], ring[frame], strict=True):
                view[...] = array

        return copy

    def _wrapped_ring(self) -> list[list[Any]]:
        return [
            [
                ov.Tensor(array.reshape(-1), ov.Shape(array.shape), port.get_element_type())
                for port, array in zip(self._ports, frame, strict=True)
            ]
            for frame in self._ring
        ]

    def _handing_over(self, requests: list[Any], tensors: list[list[Any]], keys: list[Any]) -> Put:
        setters = [request.set_tensor for request in requests]
        pairs = [list(zip(keys, frame, strict=True)) for frame in tensors]

        def hand_over(slot: int, frame: int) -> None:
            for key, tensor in pairs[frame]:
                setters[slot](key, tensor)

        return hand_over

    def _shared(self, requests: list[Any], note: str | None) -> Feed:
        put = self._handing_over(requests, self._wrapped_ring(), self._ports)
        put(0, 0)
        shared = all(
            np.shares_memory(requests[0].get_tensor(port).data, array)
            for port, array in zip(self._ports, self._ring[0], strict=True)
        )
        # Under AUTO it depends on where the model runs at the moment.
        virtual = device_kind(self._device) in VIRTUAL_DEVICES
        copies = None if shared and virtual else not (shared and self._on_cpu)
        return Feed("shared", put, copies, note)

    def _in_host_tensors(self, requests: list[Any], context: Any) -> Feed:
        def to_host(source: Any) -> Any:
            tensor = context.create_host_tensor(source.element_type, source.shape)
            source.copy_to(tensor)
            return tensor

        tensors = [[to_host(source) for source in frame] for frame in self._wrapped_ring()]
        put = self._handing_over(requests, tensors, self._ports)
        return Feed(
            "host",
            put,
            self._plugin_copies(),
            buffers=[[t.data for t in frame] for frame in tensors],
        )

    def _in_device_memory(self, requests: list[Any], context: Any) -> Feed:
        def to_device(source: Any) -> Any:
            tensor = context.create_tensor(source.element_type, source.shape, {})
            tensor.copy_from(source)
            return tensor

        tensors = [[to_device(source) for source in frame] for frame in self._wrapped_ring()]
        names = [port.get_any_name() for port in self._ports]
        return Feed("device", self._handing_over(requests, tensors, names), False)


def is_integrated(core: Any, device: str) -> bool | None:
    kind = as_word(read(core, device, "DEVICE_TYPE"))
    return kind == "integrated" if kind else None
