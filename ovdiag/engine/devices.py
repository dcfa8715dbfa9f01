"""Listing devices. It loads every driver, so it never runs in an engine that is measured."""

import platform
from typing import Any

import openvino as ov

from ovdiag.engine import opencl
from ovdiag.engine.failures import explain
from ovdiag.engine.properties import as_count, as_text, as_word, capabilities, pci_address, read
from ovdiag.records.machine import NO_LOADER, Device, Machine
from ovdiag.settings.devices import device_kind

# The ids identify one piece of hardware, so they never leave the engine.
_LEFT_OUT = ("SUPPORTED_PROPERTIES", "DEVICE_UUID", "DEVICE_LUID")


def list_devices(cpu_only: bool) -> Machine:
    """`cpu_only` touches no driver, for a box where one crashes."""
    core = ov.Core()
    names = ["CPU"] if cpu_only else list(core.available_devices)
    has_gpu = any(device_kind(name) == "GPU" for name in names)
    drivers = opencl.driver_versions() if has_gpu else {}
    return Machine(
        python=platform.python_version(),
        openvino=ov.get_version(),
        devices=tuple(_describe(core, name, drivers) for name in names),
        no_gpu_reason=None if has_gpu or cpu_only else _why_no_gpu(core),
    )


def _describe(core: Any, name: str, drivers: dict[str, str]) -> Device:
    full_name = str(read(core, name, "FULL_DEVICE_NAME") or name).strip()
    matches = [known for known in drivers if known and full_name.startswith(known)]
    driver = drivers[max(matches, key=len)] if matches else None
    if device_kind(name) != "GPU":
        driver = (
            as_word(read(core, name, "NPU_DRIVER_VERSION")) if device_kind(name) == "NPU" else None
        )
    return Device(
        name,
        full_name,
        type=None if name == "CPU" else as_word(read(core, name, "DEVICE_TYPE")),
        driver=driver,
        capabilities=capabilities(core, name),
        execution_units=as_count(read(core, name, "GPU_EXECUTION_UNITS_COUNT")),
        memory_bytes=as_count(read(core, name, "GPU_DEVICE_TOTAL_MEM_SIZE")),
        pci_address=pci_address(core, name),
        properties=_properties(core, name),
    )


def _properties(core: Any, device: str) -> dict[str, str]:
    names = [
        name for name in read(core, device, "SUPPORTED_PROPERTIES") or () if name not in _LEFT_OUT
    ]
    values = {str(name): read(core, device, name) for name in names}
    return {name: as_text(value) for name, value in values.items() if value is not None}


def _why_no_gpu(core: Any) -> str:
    if opencl.load_loader() is None:
        return NO_LOADER
    try:
        core.get_property("GPU", "AVAILABLE_DEVICES")
    except Exception as error:
        return f"The GPU plugin does not start: {explain(error)}"
    return "No OpenCL driver offers a GPU."
