"""Quantizes a model with NNCF. Only a child process that does nothing else comes here."""

import os
from typing import Any

from openvino._offline_transformations import apply_moc_transformations

from ovdiag.engine.arithmetic import is_heavy, is_mostly_products
from ovdiag.engine.failures import failing_as
from ovdiag.engine.inputs.frames import Frame
from ovdiag.engine.model import read_model
from ovdiag.engine.transforms.samples import Sample, Samples
from ovdiag.engine.transforms.variants import save
from ovdiag.records.optimization import Variant
from ovdiag.records.protocol import Calibrated, OnEvent


def quantize(core: Any, samples: Samples, path: str, emit: OnEvent) -> None:
    def feed(sample: Sample) -> dict[str, Any]:
        emit(Calibrated())
        frame: Frame = samples.feed(sample, Variant())
        return {port.name: array for port, array in zip(data.info.inputs, frame, strict=True)}

    data, frames = samples.data, samples.calibrating or samples.judging
    # Beside the package that the engine blocks, this turns NNCF's analytics off.
    os.environ["NNCF_CI"] = "1"
    with failing_as("NNCF cannot quantize this model"):
        import nncf

        model = read_model(core, data.path, data.settings)
        # Read straight from ONNX, a Swish is still two operations, and each would get a range.
        apply_moc_transformations(model, cf=False)
        quantized = nncf.quantize(
            model,
            nncf.Dataset(frames, feed),
            subset_size=len(frames),
            preset=nncf.QuantizationPreset.MIXED,
            model_type=nncf.ModelType.TRANSFORMER if is_mostly_products(model) else None,
            ignored_scope=nncf.IgnoredScope(names=_after_last_arithmetic(model), validate=False),
        )
    save(quantized, path)


def _after_last_arithmetic(model: Any) -> list[str]:
    """A detector joins boxes with scores there, and one INT8 range would lose the scores."""
    nodes = model.get_ordered_ops()
    leads_to_heavy = set()
    for node in reversed(nodes):
        if is_heavy(node) or node.get_name() in leads_to_heavy:
            leads_to_heavy |= {
                node.get_name(),
                *(v.get_node().get_name() for v in node.input_values()),
            }
    return [
        node.get_friendly_name()
        for node in nodes
        if node.get_name() not in leads_to_heavy
        and node.get_type_name() not in ("Constant", "Parameter", "Result")
    ]
