"""Valid values for each input, from its type, its size and what the model does with it."""

import math
import re
from typing import Any

import openvino as ov

from ovdiag.engine.inputs.guess_shapes import Shape, is_beam_index, is_state
from ovdiag.settings.inputs import LENGTH_OF, ONES, RANDOM, ZEROS

# These pass an index on unchanged.
_TRANSPARENT = ("Convert", "Reshape", "Squeeze", "Unsqueeze", "Transpose")
_MOST_STEPS = 6
# So few numbers are knobs, such as scales. A random one could be near zero and skip the work.
_MOST_KNOBS = 4
_SAMPLE_RATE = "16000"


def guess_values(model: Any, index: int, shapes: list[Shape]) -> str:
    port, shape = model.inputs[index], shapes[index]
    element, words = port.get_element_type(), re.split(r"[^a-z]+", port.get_any_name().lower())
    if element == ov.Type.boolean:
        # With no past to use, a decoder's switch for its cache must be off.
        return ZEROS if "cache" in words else ONES
    if is_beam_index(port):
        return ZEROS
    if "mask" in words:
        return ONES
    if element.is_real():
        if index and math.prod(shape) <= _MOST_KNOBS:
            return ONES
        return ZEROS if is_state(model, index) and len(shape) < 4 else RANDOM
    if rows := _table_rows(port, _MOST_STEPS):
        return f"0..{rows - 1}"
    if element.size == 1:
        return RANDOM
    if "sr" in words or "rate" in words:
        return _SAMPLE_RATE
    one_for_each_row = len(shape) == 1 and index > 0 and shape[0] == (shapes[0] or (1,))[0]
    named = any(word.startswith("len") or word.endswith(("len", "lens")) for word in words)
    sequences = [i for i, other in enumerate(shapes) if i != index and len(other) > 1]
    if sequences and (one_for_each_row or (named and math.prod(shape[1:]) == 1)):
        return LENGTH_OF + str(model.inputs[sequences[0]].get_any_name())
    return ONES


def _table_rows(output: Any, steps: int) -> int | None:
    """The size of the smallest table that these values index, if they index one."""
    sizes = []
    for consumer in output.get_target_inputs():
        node, position = consumer.get_node(), consumer.get_index()
        if node.get_type_name() == "Gather" and position == 1:
            table, axis = node.input_value(0).get_partial_shape(), node.input_value(2).get_node()
            if axis.get_type_name() == "Constant" and table.rank.is_static:
                size = table[int(axis.get_data().item()) % len(table)]
                sizes.append(size.get_length() if size.is_static else 1)
        elif node.get_type_name() in _TRANSPARENT and position == 0 and steps:
            sizes.append(_table_rows(node.output(0), steps - 1))
    return min(filter(None, sizes), default=None)
