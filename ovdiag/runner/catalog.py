"""Questions answered by short-lived helper engines, whose memory counts for nothing."""

import threading
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.records.machine import Machine
from ovdiag.records.protocol import (
    Command,
    Inspect,
    ListDevices,
    RecordSource,
    TrySource,
    WriteBuiltin,
    WriteClip,
)
from ovdiag.records.run import ModelInfo
from ovdiag.records.video import Footage
from ovdiag.runner import child
from ovdiag.runner.model_files import locate_model
from ovdiag.settings import BUILTIN_PREFIX, VIRTUAL_DEVICES, Settings
from ovdiag.settings.devices import device_kind
from ovdiag.settings.sources import CLIP, is_live, split_also
from ovdiag.system.facts import host_facts
from ovdiag.system.folders import cache_folder, resource

R = TypeVar("R")
# Raise it when a built-in model changes, or old files would stand in for it.
_BUILTIN_REVISION = 1
# A cold start from a slow disk takes some seconds; beyond this a driver has hung.
LISTING_PATIENCE_S = 20.0
_RETIRED_DEVICES = ("MYRIAD", "HDDL", "GNA", "VPU", "VPUX", "FPGA")


def list_devices(
    settings: Settings,
    cancel: threading.Event,
    cpu_only: bool = False,
    environment: Mapping[str, str] | None = None,
) -> Machine:
    with closing(child.open_link(settings, cancel, environment)) as link:
        return link.call(ListDevices(cpu_only), hang_timeout_s=lambda: LISTING_PATIENCE_S)


def describe_machine(settings: Settings, cancel: threading.Event) -> Machine:
    try:
        listed = list_devices(settings, cancel)
    except MeasureError as error:
        listed = replace(
            list_devices(settings, cancel, cpu_only=True),
            no_gpu_reason=f"Listing the GPUs failed. {error}",
            listing_error=str(error),
        )
    host, cpu = host_facts(), listed.device("CPU")
    return replace(
        host,
        cpu=cpu.full_name if cpu else host.cpu,
        python=listed.python,
        openvino=listed.openvino,
        devices=listed.devices,
        no_gpu_reason=listed.no_gpu_reason,
        listing_error=listed.listing_error,
    )


def with_device(settings: Settings, machine: Machine) -> Settings:
    """Fills in the default device, and refuses one that this box does not have."""
    for entry in settings.also:
        with_device(Settings(device=split_also(entry)[1] or "CPU"), machine)
    name = settings.device or machine.best_device
    kind = device_kind(name)
    if kind in VIRTUAL_DEVICES or machine.device(name):
        return replace(settings, device=name)
    present = f"This box has {', '.join(device.name for device in machine.devices)}."
    if kind == "GPU" and not machine.gpus:
        reason = f"{machine.no_gpu_reason} ovdiag doctor says more."
        raise MeasureError(f"OpenVINO sees no GPU. {reason} {present}")
    if kind in ("GPU", "NPU"):
        raise MeasureError(f"OpenVINO sees no {name}. {present} ovdiag doctor says more.")
    if kind in _RETIRED_DEVICES:
        raise BadInputError(f"{name} is not in today's OpenVINO. {present}")
    raise BadInputError(f"There is no device '{name}'. {present}")


def model_path(settings: Settings, cancel: threading.Event) -> Path:
    if not settings.is_builtin:
        return locate_model(settings.model)
    name = settings.model.removeprefix(BUILTIN_PREFIX)
    path = cache_folder() / f"builtin-{_BUILTIN_REVISION}" / f"{name}.xml"
    try:
        return locate_model(str(path))
    except BadInputError:
        # By our own OpenVINO, so that every release is timed on the same file.
        own = replace(settings, python=None)
        _ask(own, cancel, WriteBuiltin(name, str(path)))
        return path


def source_address(settings: Settings, cancel: threading.Event) -> str | None:
    """Returns the source's path or URL, and writes `builtin:clip` on first use."""
    if settings.source != CLIP:
        return settings.source
    made = cache_folder() / f"builtin-{_BUILTIN_REVISION}" / "clip.mp4"
    # A bundle has no H.264 encoder, so it carries the clip ready-made.
    path = resource(made.name) if resource(made.name).exists() else made
    if not path.exists():
        _ask(replace(settings, python=None), cancel, WriteClip(str(path)))
    return str(path)


def replayable_source(settings: Settings, folder: Path, cancel: threading.Event) -> str:
    """A live source cannot show two engines the same frames, so a few seconds are recorded."""
    if not is_live(settings.source):
        address = source_address(settings, cancel) or ""
        footage_of(address, settings, cancel)
        return address
    path = str(folder / f"{len(list(folder.iterdir()))}.nut")
    _ask(settings, cancel, RecordSource(settings, path))
    return path


def footage_of(address: str, settings: Settings, cancel: threading.Event) -> Footage:
    """It also shows that a frame can be decoded."""
    return _ask(settings, cancel, TrySource(address, settings))


def inspect_model(settings: Settings, cancel: threading.Event) -> ModelInfo:
    return _ask(settings, cancel, Inspect(settings, str(model_path(settings, cancel))))


def _ask(settings: Settings, cancel: threading.Event, command: Command[R]) -> R:
    with closing(child.open_link(settings, cancel)) as link:
        return link.call(command)
