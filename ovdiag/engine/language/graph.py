"""Knows a language model by its inputs and state, and reads its sizes from its graph."""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import openvino as ov

from ovdiag.engine.opset import ops
from ovdiag.records.language import Language

IDS, WANTED_PLACES = "input_ids", "wanted_places"
_INPUTS = {IDS, "attention_mask", "position_ids", "beam_idx", "token_type_ids"}
# Some models add a bias to their last product, or cap its result.
_AFTER_THE_HEAD = ("Add", "Multiply", "Divide", "Tanh", "Convert")
_CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")


def name_of(port: Any, known: set[str]) -> str:
    """A port may have several names."""
    return str(min(port.get_names() & known or port.get_names(), default=""))


def is_language_model(model: Any) -> bool:
    """A speech model's decoder is none, since it also takes its encoder's output."""
    shapes = {name_of(port, _INPUTS): port.get_partial_shape() for port in model.inputs}
    if not (model.get_sinks() and IDS in shapes and shapes.keys() <= _INPUTS):
        return False
    logits = model.outputs[0].get_partial_shape()
    has_logits = logits.rank == 3 and logits[2].is_static
    return bool(has_logits and shapes[IDS].rank == 2 and shapes[IDS][1].is_dynamic)


def stored_weights(product: Any) -> Any | None:
    """Returns the constant that a product's second input is made from."""
    node = product.input_value(1).get_node()
    while node.get_input_size():
        node = node.input_value(0).get_node()
    is_fixed = product.get_input_partial_shape(1).is_static
    return node if node.get_type_name() == "Constant" and is_fixed else None


def weighted_products(model: Any) -> list[Any]:
    products = (node for node in model.get_ordered_ops() if node.get_type_name() == "MatMul")
    return [node for node in products if stored_weights(node)]


def depth_of(product: Any) -> int:
    """Returns the length of the sums that it makes."""
    is_transposed = product.get_attributes()["transpose_b"]
    return int(list(product.get_input_shape(1))[-1 if is_transposed else -2])


def head_of(model: Any) -> Any | None:
    """Returns the product that gives the logits."""
    node = model.get_results()[0].input_value(0).get_node()
    while node.get_type_name() in _AFTER_THE_HEAD:
        node = node.input_value(0).get_node()
    is_head = node.get_type_name() == "MatMul" and node.get_input_partial_shape(0).rank == 3
    return node if is_head else None


def tell_cache_sizes(paged: Any) -> None:
    """Notes each layer's heads where the plugin looks for them. Before 2026.0, GenAI did that."""
    for node in paged.get_ops():
        if node.get_type_name() == "PagedAttentionExtension":
            noted = node.get_rt_info()
            for letter, index in (("k", 3), ("v", 4)):
                if f"num_{letter}_heads" not in noted:
                    shape = node.get_input_partial_shape(index)
                    noted[f"num_{letter}_heads"] = shape[1].get_length()
                    noted[f"{letter}_head_size"] = shape[2].get_length()


def with_chosen_logits(model: Any, is_paged: bool) -> None:
    """Adds an input that says which places get logits. A prompt needs only its last one's."""
    if head := head_of(model):
        # Paged attention lays the tokens along the batch.
        axis = 0 if is_paged and head.get_input_partial_shape(0)[0].is_dynamic else 1
        places = ops.parameter([-1], ov.Type.i64)
        places.output(0).get_tensor().set_names({WANTED_PLACES})
        head.input(0).replace_source_output(ops.gather(head.input_value(0), places, axis).output(0))
        model.add_parameters([places])
        model.validate_nodes_and_infer_types()


def describe_language(model: Any, path: Path) -> Language:
    products, head = weighted_products(model), head_of(model)
    body = [node for node in products if not head or node.get_name() != head.get_name()]
    sizes = [math.prod(node.get_input_shape(1)) for node in body]
    states = (sink.get_input_partial_shape(0) for sink in model.get_sinks())
    kinds = {node.get_type_name() for node in model.get_ops()}
    return Language(
        token_bytes=sum(each.get_byte_size() for each in map(stored_weights, products) if each),
        body_weights=sum(sizes),
        width=depth_of(products[-1]) if products else 0,
        widest=max((max(list(node.get_input_shape(1))[-2:]) for node in body), default=0),
        vocabulary=model.outputs[0].get_partial_shape()[2].get_length(),
        cache_values=sum(
            math.prod(size.get_length() for size in shape if size.is_static)
            for shape in states
            if shape.rank.is_static
        ),
        has_fused_attention="ScaledDotProductAttention" in kinds or "Softmax" not in kinds,
        most_tokens=_context_length(path.with_name("config.json")),
    )


def _context_length(config_path: Path) -> int | None:
    """Returns None where the folder does not say. Findings then say that too."""
    with suppress(OSError, ValueError, AttributeError):
        config = json.loads(config_path.read_bytes())
        stated = (config.get(key) for key in _CONTEXT_KEYS)
        return next((each for each in stated if type(each) is int and each > 2), None)
    return None
