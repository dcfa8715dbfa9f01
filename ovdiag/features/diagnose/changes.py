"""The one list of changes. A diagnosis tries those to the settings, and `optimize` them all."""

import importlib.util
from dataclasses import replace

from ovdiag.measuring.evidence import needed
from ovdiag.records import optimization as ids
from ovdiag.records.comparison import THROUGHPUT, Comparison
from ovdiag.records.finding import NOT_APPLICABLE, Gap
from ovdiag.records.language import GROUP_SIZE, KV_PRECISION
from ovdiag.records.machine import Machine
from ovdiag.records.optimization import OPTION_IDS, Option
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.runner.language_files import NO_NNCF
from ovdiag.settings import (
    WEIGHTS,
    Settings,
    differences,
    moved_to,
    read_in_place,
    unbatched,
    without_new_batching,
)
from ovdiag.settings.devices import device_kind, traits
from ovdiag.settings.shapes import spell_shapes
from ovdiag.settings.sources import DEVICE, OVERLAPPED, PICTURE_SUFFIXES, is_live
from ovdiag.system.folders import resource
from ovdiag.views.advice import steps

_NO_PICTURE = "The model has no input that looks like a picture."
# A GPU's optimal number can be over a hundred, to fill automatic batches: too slow to try first.
_FEW_REQUESTS = 4
_BY_CAPABILITY = {"FP32": "f32", "FP16": "f16", "BF16": "bf16"}
_SIZE_STEPS = (0.8, 0.65, 0.5)
# Strided networks take only multiples of their stride.
_MULTIPLES = (32, 16, 8, 4, 2)
# Those of a camera's usual streams.
_VIDEO_LINES = (1080, 720, 480, 360)
_GROUP_SIZES = (32, 64, 128)
_READ_BACK = ("hint", "streams", "threads", "precision", "kv_precision", "group_size")
_FOR_LANGUAGE = (ids.DEVICE, ids.INT8, ids.INT4, ids.PRECISION)
_OWN_ENCODERS = ("mpeg4", "mpeg2video", "mjpeg")


class _RuledOutError(Exception):
    """The message says why."""


def other_devices(start: Run, machine: Machine) -> list[str]:
    in_use = [machine.device(name) for name in start.effective.devices]
    names = [device.name for device in machine.devices if in_use != [device]]
    return [name for name in names if not (start.is_language and device_kind(name) == "NPU")]


def at_largest_shape(settings: Settings, start: Run) -> Settings:
    """Fixes each dynamic input at the largest size that the run fed it."""
    ports = [port for port in needed(start.model, "the model").inputs if port.dynamic]
    padded = {port.name: [tuple(map(max, zip(*port.data_shapes, strict=True)))] for port in ports}
    return replace(settings, shape=spell_shapes(padded), data_shape=None) if ports else settings


def fitted_to(device: str, start: Run) -> Settings:
    moved = without_new_batching(moved_to(start.settings, device))
    return at_largest_shape(moved, start) if traits(device).fixed_f16 else moved


def ways_to_overlap(start: Run, goal: str, has_camera: bool) -> dict[str, Settings]:
    own = start.settings
    untuned = replace(own, hint=None, requests=None, streams=None, threads=None)
    has_queue = any(traits(name).queue for name in start.effective.devices)
    candidates = {"untuned": untuned} if untuned != own else {}
    if own.mode == "sync":
        candidates["async"] = replace(untuned, mode="async")
        if has_queue:
            # Even four requests would be gathered into a batch, which a camera's frames wait for.
            candidates["async"] = unbatched(replace(untuned, mode="async", requests=_FEW_REQUESTS))
        if has_queue and goal == THROUGHPUT and not has_camera:
            candidates["more"] = replace(untuned, mode="async")
    else:
        candidates["sync"] = replace(untuned, mode="sync")
        requests = start.effective.requests or 1
        if goal == THROUGHPUT and requests <= 2 * _FEW_REQUESTS:
            candidates["more"] = replace(own, requests=2 * requests)
    return candidates


def other_precisions(start: Run, machine: Machine) -> list[str]:
    if start.model and start.model.dynamically_quantized:
        return []
    device = machine.device(start.effective.devices[0])
    offered = [_BY_CAPABILITY.get(name) for name in (device.capabilities if device else ())]
    return [name for name in offered if name and name != start.effective.precision]


def smaller_weights(start: Run) -> list[str]:
    """Returns none for a file that is compressed already, since NNCF starts from floats."""
    own = start.settings.weights
    if own is None and needed(start.model, "the model").has_narrow_weights:
        return []
    return list(WEIGHTS[WEIGHTS.index(own) + 1 :] if own else WEIGHTS)


def other_threads(start: Run, machine: Machine) -> list[Settings]:
    """Returns a language model's settings with another hint, and with more and fewer threads."""
    own, threads = start.settings, start.effective.threads or 0
    untuned = replace(own, hint=None, streams=None, threads=None)
    found = [untuned if untuned != own else replace(own, hint="throughput")]
    counts = (threads // 2, machine.cores or 0) if threads and untuned == own else ()
    return found + [replace(own, threads=count) for count in counts if count not in (0, threads)]


def language_precisions(start: Run, machine: Machine) -> list[Settings]:
    """Returns it with another precision of the arithmetic, the key-value cache or the groups."""
    own, effective, model = start.settings, start.effective, needed(start.model, "the model")
    pairs = [(KV_PRECISION, "f16" if effective.kv_precision in ("u8", "i8") else "u8")]
    if model.has_narrow_weights:
        sizes = (size for size in _GROUP_SIZES if size != effective.group_size)
        pairs += [(GROUP_SIZE, str(size)) for size in sizes][:2]
    return [
        *(replace(own, properties=own.properties | dict([pair])) for pair in pairs),
        *(replace(own, precision=name) for name in other_precisions(start, machine)),
    ]


def took_effect(before: Run, after: Run) -> bool:
    """Says whether OpenVINO reports any other setting for the second run."""
    return any(getattr(before.effective, n) != getattr(after.effective, n) for n in _READ_BACK)


def candidates(start: Run, machine: Machine, only: tuple[str, ...]) -> list[Option]:
    """Returns the changes in `only`, or all but accuracy control, which takes minutes."""
    found, making = [], _Candidates(start, machine)
    usual = [each for each in OPTION_IDS if each not in (ids.CONTROLLED_INT8, ids.INT4)]
    for name in only or (_FOR_LANGUAGE if start.is_language else usual):
        try:
            found += [replace(option, id=name) for option in making.of(name)]
        except _RuledOutError as reason:
            found.append(Option(name, start.settings, gap=Gap(NOT_APPLICABLE, str(reason))))
    # Without a video, these are no question.
    of_video = () if only or start.settings.source else (ids.DECODING, ids.SOURCE_SIZE)
    return [option for option in found if option.id not in of_video]


def timed_in(diagnosed: Report) -> list[Option]:
    """Returns the changes that a diagnosis has set against the user's settings and video."""
    assert diagnosed.diagnosis
    own = replace(diagnosed.diagnosis.settings, rate=None, cache=False, cache_dir=None)
    found = {}
    for each in diagnosed.comparisons:
        before, after = diagnosed.runs[each.a], diagnosed.runs[each.b]
        changed = differences(own, after.settings).keys()
        # A feed that skips the copy is a limit, and no change that a program can make.
        if (
            before.settings == own
            and changed
            and after.settings.feed not in {"none", "device"} - {own.feed}
        ):
            name = ids.PRECISION if changed == {"precision"} else ""
            name = after.settings.weights or name if "weights" in changed else name
            option = Option(name, after.settings)
            found[steps(own, after.settings)] = replace(
                with_speed(option, after, each),
                output_difference=each.output_difference,
                agreement=each.agreement,
            )
    return list(found.values())


def with_speed(option: Option, run: Run, comparison: Comparison) -> Option:
    speed = comparison.throughput
    return replace(
        option,
        speedup=speed.speedup,
        low=speed.low,
        high=speed.high,
        verdict=speed.verdict,
        latency_speedup=comparison.latency.speedup,
        memory_bytes=memory_of(run),
        gap=None,
    )


def memory_of(run: Run) -> int | None:
    return run.summary.rss_bytes and run.summary.rss_bytes + run.hidden_bytes


def _rule_out(condition: object, reason: str) -> None:
    if condition:
        raise _RuledOutError(reason)


class _Candidates:
    def __init__(self, start: Run, machine: Machine) -> None:
        self._start, self._machine, self._own = start, machine, start.settings
        self._model = needed(start.model, "the model")

    def of(self, name: str) -> list[Option]:
        if self._model.language:
            return self._of_language(name)
        _rule_out(name == ids.INT4, "Only a language model's weights are compressed to int4.")
        return {
            ids.DEVICE: self._devices,
            ids.REQUESTS: self._requests,
            ids.STATIC_SHAPE: self._static_shape,
            ids.INT8: self._int8,
            ids.CONTROLLED_INT8: self._int8,
            ids.DECODING: self._decoding,
            ids.U8_INPUT: self._u8_input,
            ids.PRECISION: self._precisions,
            ids.ZERO_COPY: self._zero_copy,
            ids.INPUT_SIZE: self._input_sizes,
            ids.SOURCE_SIZE: self._source_size,
        }[name]()

    def _of_language(self, name: str) -> list[Option]:
        _rule_out(name not in _FOR_LANGUAGE, "It does not apply to a language model.")
        if name == ids.DEVICE:
            return self._devices()
        if name == ids.PRECISION:
            return self._with(*language_precisions(self._start, self._machine))
        reason = "The weights are compressed already. To make others, open the f16 export."
        _rule_out(name not in smaller_weights(self._start), reason)
        _rule_out(not importlib.util.find_spec("nncf"), NO_NNCF)
        return self._with(replace(self._own, weights=name))

    def _with(self, *changed: Settings) -> list[Option]:
        return [Option("", settings) for settings in changed]

    def _devices(self) -> list[Option]:
        names = other_devices(self._start, self._machine)
        _rule_out(not names, f"{self._own.device} is the only device here.")
        return self._with(*(fitted_to(name, self._start) for name in names))

    def _requests(self) -> list[Option]:
        ways = ways_to_overlap(self._start, THROUGHPUT, bool(self._own.source))
        return self._with(*ways.values())

    def _precisions(self) -> list[Option]:
        names = other_precisions(self._start, self._machine)
        _rule_out(not names, f"{self._own.device} offers no other precision for this model.")
        return self._with(*(replace(self._own, precision=name) for name in names))

    def _zero_copy(self) -> list[Option]:
        _rule_out(self._own.zero_copy, "It is on already.")
        _rule_out(self._own.feed != "copy", "Frames are not copied in.")
        return self._with(read_in_place(self._own))

    def _decoding(self) -> list[Option]:
        _rule_out(not self._own.source, "It needs a video.")
        is_threaded = self._own.decode == OVERLAPPED or is_live(self._own.source)
        _rule_out(is_threaded, "Frames are decoded on other threads already.")
        return self._with(replace(self._own, decode=OVERLAPPED))

    def _static_shape(self) -> list[Option]:
        model = self._model
        _rule_out(not model.dynamic, "The input size is fixed already.")
        _rule_out(
            model.changes_shape, "You feed several sizes. A diagnosis times padding them to one."
        )
        is_fixed = self._own.source and self._own.prepare == DEVICE
        _rule_out(is_fixed, "Resizing inside the model has fixed the input size already.")
        return self._with(self._own)

    def _int8(self) -> list[Option]:
        for name in self._start.effective.devices:
            device = self._machine.device(name)
            lacks = device and device.capabilities and "INT8" not in device.capabilities
            _rule_out(lacks, f"{name} has no INT8, so it would run the model in floating point.")
        _rule_out(self._model.quantized, "The model is quantized already.")
        reason = "The model is dynamically quantized. Give the float model that it was made from."
        _rule_out(self._model.dynamically_quantized, reason)
        _rule_out(not importlib.util.find_spec("nncf"), NO_NNCF)
        return self._with(self._own)

    def _u8_input(self) -> list[Option]:
        port = self._model.picture
        _rule_out(port is None or "N" not in port.sizes, _NO_PICTURE)
        _rule_out(port and port.type not in ("f32", "f16"), "The input is not floating point.")
        _rule_out(
            self._own.source and self._own.prepare == DEVICE,
            "Frames are resized in the model already.",
        )
        return self._with(self._own)

    def _input_sizes(self) -> list[Option]:
        _rule_out(self._model.picture is None, _NO_PICTURE)
        _rule_out(self._model.changes_shape, "You feed several sizes.")
        own = [needed(self._model.picture, "the picture input").sizes[axis] for axis in "WH"]
        fitting = (m for m in _MULTIPLES if not any(side % m for side in own) and 6 * m <= max(own))
        multiple = next(fitting, 1)
        sizes = [
            tuple(max(1, round(side * step / multiple)) * multiple for side in own)
            for step in _SIZE_STEPS
        ]
        smaller = [size for size in dict.fromkeys(sizes) if list(size) != own]
        _rule_out(not smaller, "The input is as small as it can be.")
        return [Option("", self._own, size) for size in smaller]

    def _source_size(self) -> list[Option]:
        footage = self._start.pipeline.footage if self._start.pipeline else None
        source = self._own.source or ""
        if footage is None or source.lower().endswith(PICTURE_SUFFIXES) or footage.fps is None:
            raise _RuledOutError("It needs a video.")
        # A bundle carries its clip ready-made because it lacks those encoders.
        can_encode = footage.codec in _OWN_ENCODERS or not resource("clip.mp4").exists()
        reason = (
            f"The bundle cannot encode {footage.codec}. Try the camera's smaller stream as the "
            "source."
        )
        _rule_out(not can_encode, reason)
        least = needed(self._model.picture, "the picture input").sizes["H"] * min(_SIZE_STEPS)
        lines = next((n for n in _VIDEO_LINES if least <= n <= 0.7 * footage.height), 0)
        _rule_out(not lines, "The video is hardly larger than the model's input.")
        return [
            Option("", self._own, (2 * round(footage.width * lines / footage.height / 2), lines))
        ]
