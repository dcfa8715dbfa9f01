"""Do dynamic shapes cost? Static against dynamic, and one shape against changing ones."""

import math
from contextlib import suppress
from dataclasses import replace

from ovdiag.errors import OvdiagError
from ovdiag.measuring.lab import Lab
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.protocol import TimeShapes
from ovdiag.records.run import ModelInput
from ovdiag.settings.shapes import spell_shapes
from ovdiag.system.memory import rss_bytes

# Made-up shapes stay multiples of this where they can, since strided networks need that.
_STEP = 32
_SHRINKS = (1.0, 0.75, 0.5)


def _dynamic_inputs(lab: Lab) -> list[ModelInput]:
    return [port for port in (lab.start.model.inputs if lab.start.model else ()) if port.dynamic]


def seconds(lab: Lab) -> float:
    if not _dynamic_inputs(lab):
        return 0.0
    return lab.pace.trial_s() + lab.pace.engine_s + 65 * lab.pace.call_s


def measure(lab: Lab) -> None:
    ports = _dynamic_inputs(lab)
    if not ports:
        return
    changing = any(len(set(port.data_shapes)) > 1 for port in ports)
    # Made-up shapes may not suit the model; the comparison below stands without them.
    with suppress(OvdiagError):
        _time_changing_shapes(lab, ports, changing)
    padded = {port.name: [tuple(map(max, zip(*port.data_shapes, strict=True)))] for port in ports}
    # A median over unlike shapes says little, so changing ones are compared by throughput.
    metric = THROUGHPUT if changing else lab.goal
    lab.trial({"static": {"shape": spell_shapes(padded), "data_shape": None}}, metric)


def _time_changing_shapes(lab: Lab, ports: list[ModelInput], changing: bool) -> None:
    shapes = {port.name: list(port.data_shapes) if changing else _smaller(port) for port in ports}
    if all(len(set(each)) == 1 for each in shapes.values()):
        return
    session = lab.alone("changing", replace(lab.plain_settings, data_shape=spell_shapes(shapes)))
    before_bytes = rss_bytes(session.pid or 0) or 0
    times = vars(session.call(TimeShapes()))
    lab.evidence.series.update({name: tuple(values) for name, values in times.items()})
    lab.evidence.figures["grown_bytes"] = (rss_bytes(session.pid or 0) or 0) - before_bytes
    session.close()


def _smaller(port: ModelInput) -> list[tuple[int, ...]]:
    free = [not word.isdigit() for word in port.shape.strip("[]").split(",")]

    def shrunk(size: int, factor: float) -> int:
        step = _STEP if size >= 4 * _STEP else 1
        return size if size <= 4 else math.ceil(size * factor / step) * step

    return [
        tuple(
            shrunk(size, factor) if is_free else size
            for size, is_free in zip(port.data_shapes[0], free, strict=False)
        )
        for factor in _SHRINKS
    ]
