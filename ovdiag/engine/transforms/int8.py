"""Quantizes a model with NNCF. Only a child process that does nothing else comes here."""

import math
import os
from collections.abc import Callable, Iterable
from typing import Any

from openvino._offline_transformations import apply_moc_transformations

from ovdiag.engine.answers.matching import agreement
from ovdiag.engine.answers.reading import reader_for
from ovdiag.engine.arithmetic import is_heavy, is_mostly_products
from ovdiag.engine.failures import failing_as
from ovdiag.engine.inputs.pictures import Array
from ovdiag.engine.model import read_model
from ovdiag.engine.transforms.judging import as_numbers, metadata_of
from ovdiag.engine.transforms.samples import frame_of
from ovdiag.engine.transforms.variants import save
from ovdiag.errors import MeasureError
from ovdiag.records.protocol import Calibrated, Data, OnEvent, Quantize

# Other frames then judge the result, so the aim lies above the 95% that those must show.
_MOST_DROP = 0.02
_MOST_ROUNDS, _RANKING_FRAMES = 24, 12


def quantize(core: Any, asked: Quantize, emit: OnEvent) -> None:
    def feed(number: int) -> dict[str, Any]:
        emit(Calibrated())
        return dict(
            zip((port.name for port in data.info.inputs), frame_of(data, number), strict=True)
        )

    data = asked.data
    frames = list(data.calibrating or data.judging)
    frames = frames[:: math.ceil(len(frames) / asked.most_frames)]
    # Beside the package that the engine blocks, this turns NNCF's analytics off.
    os.environ["NNCF_CI"] = "1"
    with failing_as("NNCF cannot quantize this model"):
        import nncf

        model = read_model(core, data.path, data.settings)
        # Read straight from ONNX, a Swish is still two operations, and each would get a range.
        apply_moc_transformations(model, cf=False)
        options = {
            "subset_size": len(frames),
            "preset": nncf.QuantizationPreset.MIXED,
            "model_type": nncf.ModelType.TRANSFORMER if is_mostly_products(model) else None,
            "ignored_scope": nncf.IgnoredScope(names=_after_last_arithmetic(model), validate=False),
        }
        if asked.controls_accuracy:
            limits = nncf.AdvancedAccuracyRestorerParameters(
                max_num_iterations=_MOST_ROUNDS,
                ranking_subset_size=_RANKING_FRAMES,
                num_ranking_workers=1,
            )
            quantized = nncf.quantize_with_accuracy_control(
                model,
                nncf.Dataset(frames, feed),
                nncf.Dataset(list(data.calibrating), feed),
                _AgreementMeasure(core, model, data, feed),
                max_drop=_MOST_DROP,
                advanced_accuracy_restorer_parameters=limits,
                **options,
            )
        else:
            quantized = nncf.quantize(model, nncf.Dataset(frames, feed), **options)
    save(quantized, asked.path)


class _AgreementMeasure:
    """NNCF's measure of accuracy: agreement with the original, on the frames that calibrate."""

    def __init__(
        self, core: Any, model: Any, data: Data, feed: Callable[[int], dict[str, Any]]
    ) -> None:
        self._feed, port = feed, data.info.picture
        self._size = port.size if port else ()
        request = core.compile_model(
            model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
        ).create_infer_request()
        names = [" ".join(each.get_names()) for each in model.outputs]
        batch = port.sizes.get("N", 1) if port else 1
        first = self._outputs(request, data.calibrating[0])
        reader = reader_for(first, names, self._size or None, batch, metadata_of(core, data))
        if reader is None:
            raise MeasureError(
                "Accuracy control needs a model that gives classes, boxes or a mask."
            )
        self._reader = reader
        self._original = {
            n: reader.read(self._outputs(request, n), self._size) for n in data.calibrating
        }

    def __call__(self, compiled: Any, numbers: Iterable[int]) -> tuple[float, None]:
        """Returns the share. NNCF calls it for single frames too, to find the hardest."""
        request, chosen = compiled.create_infer_request(), list(numbers)
        found = [self._reader.read(self._outputs(request, number), self._size) for number in chosen]
        counts = agreement(self._reader, [self._original[number] for number in chosen], found)
        return 1 - max(counts.of - counts.same, counts.added) / max(1, counts.of), None

    def _outputs(self, request: Any, number: int) -> list[Array]:
        request.infer(self._feed(number))
        return [as_numbers(tensor) for tensor in request.output_tensors]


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
