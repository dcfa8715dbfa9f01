"""What really took effect, read from the compiled model."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import openvino as ov

from ovdiag.engine.feeds import Feed, is_integrated
from ovdiag.engine.properties import (
    as_count,
    as_names,
    as_word,
    capabilities,
    lacks_fp16,
    pci_address,
    read,
)
from ovdiag.records.run import Effective
from ovdiag.settings import VIRTUAL_DEVICES, Settings
from ovdiag.settings.devices import device_kind
from ovdiag.settings.sources import HOST, SERIAL


def execution_devices(compiled: Any) -> tuple[str, ...]:
    """While AUTO compiles for its real choice, it runs on a stand-in that it calls `(CPU)`."""
    return as_names(read(compiled, "EXECUTION_DEVICES"))


def gpu_bytes(core: Any, devices: tuple[str, ...]) -> int | None:
    """What the GPU plugin has allocated through this Core."""
    gpus = [name for name in devices if device_kind(name) == "GPU"]
    tables = [read(core, name, "GPU_MEMORY_STATISTICS") for name in gpus]
    return sum(sum(table.values()) for table in tables) if tables and None not in tables else None


def auto_batch(compiled: Any, runtime_model: Callable[[], Any]) -> tuple[int, int] | None:
    """Returns the batch that OpenVINO gathers by itself, and its timeout in ms.

    The timeout is listed for a batch of 1 too, so the inputs that the device runs must tell.
    """
    nested = (read(compiled, "DEVICE_PROPERTIES") or {}).values()
    timeouts = [
        read(compiled, "AUTO_BATCH_TIMEOUT"),
        *(own.get("AUTO_BATCH_TIMEOUT") for own in nested),
    ]
    timeout_ms = next((each for each in timeouts if each is not None), None)
    if timeout_ms is None:
        return None
    ours, theirs = (
        sum(math.prod(port.shape) for port in model.inputs) for model in (compiled, runtime_model())
    )
    return (round(theirs / ours), int(timeout_ms)) if theirs >= 2 * ours else None


def read_effective(core: Any, compiled: Any, settings: Settings, feed: Feed | None) -> Effective:
    devices = execution_devices(compiled)
    first = devices[0].strip("()") if devices else ""
    nested = read(compiled, "DEVICE_PROPERTIES") or {}
    own: dict[str, Any] = next((v for k, v in nested.items() if first in (k, f"{k}.0")), {})

    def value(name: str) -> Any:
        return own[name] if name in own else read(compiled, name)

    on_cpu = device_kind(first) == "CPU"
    precision = as_word(value("INFERENCE_PRECISION_HINT"))
    # Such a GPU computes in f32 and still reports the f16 hint.
    if precision == "f16" and not on_cpu and lacks_fp16(core, first):
        precision = "f32"
    cached = value("LOADED_FROM_CACHE") if settings.cache else False
    copies = feed.copies_frames if feed else None
    if copies is None and feed and feed.name == "shared" and devices:
        copies = not on_cpu
    return Effective(
        devices=devices,
        precision=precision,
        feed=feed.name if feed else None,
        loaded_from_cache=None if cached is None else as_word(cached) in ("true", "yes"),
        copies_frames=copies,
        streams=as_count(value("NUM_STREAMS")),
        threads=as_count(value("INFERENCE_NUM_THREADS")) if on_cpu else None,
        is_integrated=None if on_cpu else is_integrated(core, first),
        pci_address=None if on_cpu else pci_address(core, first),
        has_int8="INT8" in known if (known := capabilities(core, first)) else None,
        hint=as_word(value("PERFORMANCE_HINT")),
        openvino=ov.get_version(),
        # AUTO shows its stand-in's graph.
        kernels={} if device_kind(settings.device) in VIRTUAL_DEVICES else _kernels(compiled),
    )


def _kernels(compiled: Any) -> dict[str, int]:
    try:
        layers = compiled.get_runtime_model().get_ops()
    except RuntimeError:
        # An NPU has no such graph.
        return {}
    facts = [layer.get_rt_info() for layer in layers]
    names = (each["primitiveType"].astype(str) for each in facts if "primitiveType" in each)
    return dict(Counter(n for n in names if not n.startswith(("unknown", "undef"))).most_common())


def substitutions(settings: Settings, effective: Effective) -> list[str]:
    notes = [
        f"Asked for {name} {asked}, got {got}."
        for name, asked, got in (
            ("precision", settings.precision, effective.precision),
            ("streams", settings.streams, effective.streams),
            ("threads", settings.threads, effective.threads),
        )
        if asked and got and asked != got
    ]
    if not effective.devices:
        notes.append("OpenVINO does not say which device runs the model.")
    elif settings.threads and "CPU" not in map(device_kind, effective.devices):
        notes.append("Threads apply only to the CPU.")
    if settings.mode == "sync" and (settings.requests or 1) > 1:
        notes.append("Requests apply only in async mode.")
    if not settings.source and (settings.prepare, settings.decode) != (HOST, SERIAL):
        notes.append("Prepare and decode apply only with a source.")
    return notes
