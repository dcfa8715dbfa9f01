"""Compresses a language model's weights with NNCF. That needs no data."""

import os
from typing import Any

from ovdiag.engine.failures import failing_as
from ovdiag.engine.language.graph import depth_of, is_language_model, weighted_products
from ovdiag.engine.model import describe, read_model
from ovdiag.engine.transforms.variants import save
from ovdiag.errors import BadInputError
from ovdiag.records.protocol import CompressWeights

# NNCF's word for one scale in each row.
_GROUP_SIZES, _WHOLE_ROW = (128, 64, 32, 16), -1


def compress(core: Any, asked: CompressWeights) -> None:
    model, kind = read_model(core, asked.path, asked.settings), asked.settings.weights
    if not is_language_model(model):
        raise BadInputError(
            "--weights is for language models. ovdiag optimize makes INT8 of any other model."
        )
    if (info := describe(model, asked.path, asked.settings)).has_narrow_weights:
        raise BadInputError(
            f"The weights are compressed already, to {info.weight_type}. "
            f"To make {kind} weights, open the f16 export."
        )
    depths = {depth_of(node) for node in weighted_products(model)}
    fitting = (size for size in _GROUP_SIZES if not any(depth % size for depth in depths))
    # Beside the package that the engine blocks, this turns NNCF's analytics off.
    os.environ["NNCF_CI"] = "1"
    with failing_as("NNCF cannot compress this model"):
        import nncf

        groups = {"group_size": next(fitting, _WHOLE_ROW)} if kind == "int4" else {}
        mode = nncf.CompressWeightsMode(f"{kind}_asym")
        compressed = nncf.compress_weights(model, mode=mode, **groups)
    save(compressed, asked.target)
