"""A compiled language model with its key-value cache. It turns tokens into logits."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ovdiag.engine import compiling
from ovdiag.engine.failures import explain, failing_as
from ovdiag.engine.language.graph import (
    IDS,
    WANTED_PLACES,
    name_of,
    tell_cache_sizes,
    with_chosen_logits,
)
from ovdiag.engine.loops import now
from ovdiag.engine.progress import PROGRESS
from ovdiag.errors import NO_MEMORY, NOT_COMPILED, BadInputError, OvdiagError
from ovdiag.records.language import BACKEND, NOT_PAGED
from ovdiag.settings import Settings
from ovdiag.settings.devices import device_kind
from ovdiag.settings.language import as_generated, can_page

# The tokens in one block of the paged cache.
_BLOCK_TOKENS = {"CPU": 32, "GPU": 16}
# Their plugins do not lay out the paged cache, and crash on one that has no blocks.
_RELEASES_WITHOUT_PAGING = ("2024.", "2025.0.")
_CACHES = ("key_cache.", "value_cache.")
_FED = {
    IDS, WANTED_PLACES, "position_ids", "token_type_ids", "attention_mask", "beam_idx", "past_lens",
    "max_context_len", "subsequence_begins", "block_indices", "block_indices_begins",
}  # fmt: skip
_NOT_AS_GENAI = (
    "It ran with the model's own state, without paged attention. "
    "So its time to the first token is not GenAI's."
)


class Decoder:
    def __init__(self, core: Any, model: Any, asked: Settings) -> None:
        """Compiles it with paged attention, or else as it is, as GenAI does."""
        properties = {key: value for key, value in asked.properties.items() if key != BACKEND}
        if device_kind(asked.device) == "AUTO":
            # The state of the stand-in CPU would not move to the device.
            properties = {"ENABLE_STARTUP_FALLBACK": "NO"} | properties
        self._core, self._settings = core, replace(as_generated(asked), properties=properties)
        self._device, self.notes = asked.device or "CPU", list[str]()
        begun = now()
        self.notes += compiling.widen_where_needed(core, model, self._settings)
        as_it_is = model.clone()
        paged = None if asked.properties.get(BACKEND) == NOT_PAGED else self._paged(model)
        self.is_paged = paged is not None
        self.compiled = paged or self._compile(as_it_is, is_paged=False)
        self.compile_ms = (now() - begun) * 1000
        self._request = self.compiled.create_infer_request()
        self._ports = {name_of(port, _FED): port for port in self.compiled.inputs}
        self._types = {
            name: port.get_element_type().to_dtype()
            for name, port in self._ports.items()
            if name in _FED
        }
        self._block_tokens = _BLOCK_TOKENS.get(device_kind(self._device), 1)
        self._blocks = self._past = 0
        self._on_host: dict[str, Any] = {}

    def _paged(self, model: Any) -> Any | None:
        if ov.get_version().startswith(_RELEASES_WITHOUT_PAGING):
            self.notes.append("It ran without paged attention, which needs OpenVINO 2025.1.")
            return None
        why = f"{self._device} has no paged attention."
        try:
            if can_page(self._settings):
                # OpenVINO keeps this private, so a release may lack it.
                from openvino._offline_transformations import paged_attention_transformation

                paged_attention_transformation(model)
                tell_cache_sizes(model)
                names = {name_of(port, _FED) for port in model.inputs} - _FED
                if not (unknown := sorted(n for n in names if not n.startswith(_CACHES))):
                    return self._compile(model, is_paged=True)
                why = f"With paged attention it needs {unknown[0]}, which ovdiag cannot give."
        except OvdiagError as error:
            if isinstance(error, BadInputError) or error.failure == NO_MEMORY:
                raise
            why = f"Paged attention failed. {error}"
        except (RuntimeError, ImportError) as error:
            why = f"Paged attention does not fit this model: {explain(error)}"
        self.notes += [_NOT_AS_GENAI, why]
        return None

    def _compile(self, model: Any, is_paged: bool) -> Any:
        with failing_as(f"The model does not compile for {self._device}", failure=NOT_COMPILED):
            with_chosen_logits(model, is_paged)
            return compiling.compile_model(self._core, model, self._settings)

    def begin(self, tokens: int) -> None:
        """Forgets the text so far, and makes room for one of this length."""
        self._past, blocks = 0, math.ceil(tokens / self._block_tokens)
        if not self.is_paged:
            self._request.reset_state()
        elif blocks > self._blocks:
            self._blocks = blocks
            for name, port in self._ports.items():
                if name.startswith(_CACHES):
                    self._request.set_tensor(name, self._new_cache(port, blocks))

    def _new_cache(self, port: Any, blocks: int) -> Any:
        sizes = [size.get_length() for size in list(port.get_partial_shape())[1:]]
        kind, shape = port.get_element_type(), ov.Shape([blocks, *sizes])
        if device_kind(self._device) == "CPU":
            return ov.Tensor(kind, shape)
        return self._core.get_default_context(self._device).create_tensor(kind, shape, {})

    def step(self, ids: Any, wanted: int = 1) -> NDArray[Any]:
        """Goes on with these tokens. Returns a row of logits for each of the last `wanted`."""
        feed = self._feed(np.asarray(ids), wanted)
        for name, kind in self._types.items():
            self._request.set_tensor(name, self._tensor_of(name, np.array(feed[name], kind)))
        self._request.infer(share_outputs=True)
        self._past += len(ids)
        PROGRESS.add_call()
        logits: NDArray[Any] = self._request.get_output_tensor(0).data
        return logits.reshape(-1, logits.shape[-1])[-wanted:]

    def _tensor_of(self, name: str, values: NDArray[Any]) -> Any:
        """A GPU plugin reads the lengths on the CPU, so they go into memory that both can read."""
        if device_kind(self._device) != "GPU":
            return ov.Tensor(values)
        shape, kind = ov.Shape(list(values.shape)), self._ports[name].get_element_type()
        if name not in self._on_host:
            context = self._core.get_default_context(self._device)
            self._on_host[name] = context.create_host_tensor(kind, shape)
        tensor = self._on_host[name]
        tensor.shape = shape
        tensor.data[...] = values
        return tensor

    def _feed(self, ids: NDArray[Any], wanted: int) -> dict[str, Any]:
        count, end = len(ids), self._past + len(ids)
        by_token = {IDS: ids, "position_ids": np.arange(self._past, end), "token_type_ids": 0 * ids}
        feed: dict[str, Any] = {WANTED_PLACES: np.arange(count - wanted, count)}
        if not self.is_paged:
            feed |= {name: values[None] for name, values in by_token.items()}
            return feed | {"attention_mask": np.ones((1, end)), "beam_idx": [0]}
        blocks = math.ceil(end / self._block_tokens)
        return feed | by_token | {
            "past_lens": [self._past], "max_context_len": end, "subsequence_begins": [0, count],
            "block_indices": np.arange(blocks), "block_indices_begins": [0, blocks],
        }  # fmt: skip
