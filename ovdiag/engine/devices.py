"""Listing devices. It loads every driver, so it never runs in an engine that is measured."""

from typing import Any

import openvino as ov

from ovdiag.engine import opencl
from ovdiag.engine.failures import explain
from ovdiag.engine.properties import as_count, as_word, capabilities, read
from ovdiag.records.machine import Device, Machine
from ovdiag.records.settings import device_kind


def list_devices(cpu_only: bool) -> Machine:
    """`cpu_only` touches no driver, for a box where one crashes."""
    core = ov.Core()
    names = ["CPU"] if cpu_only else list(core.available_devices)
    has_gpu = any(device_kind(name) == "GPU" for name in names)
    drivers = opencl.driver_versions() if has_gpu else {}
    return Machine(
        openvino=ov.get_version(),
        devices=tuple(_describe(core, name, drivers) for name in names),
        no_gpu_reason=None if has_gpu or cpu_only else _why_no_gpu(core),
    )


def _describe(core: Any, name: str, drivers: dict[str, str]) -> Device:
    full_name = str(read(core, name, "FULL_DEVICE_NAME") or name).strip()
    if device_kind(name) != "GPU":
        driver = read(core, name, "NPU_DRIVER_VERSION") if device_kind(name) == "NPU" else None
        return Device(
            name, full_name, driver=as_word(driver), capabilities=capabilities(core, name)
        )
    matches = [known for known in drivers if known and full_name.startswith(known)]
    return Device(
        name,
        full_name,
        type=as_word(read(core, name, "DEVICE_TYPE")),
        driver=drivers[max(matches, key=len)] if matches else None,
        capabilities=capabilities(core, name),
        execution_units=as_count(read(core, name, "GPU_EXECUTION_UNITS_COUNT")),
        memory_bytes=as_count(read(core, name, "GPU_DEVICE_TOTAL_MEM_SIZE")),
    )


def _why_no_gpu(core: Any) -> str:
    if opencl.load_loader() is None:
        return "The OpenCL loader is not installed."
    try:
        core.get_property("GPU", "AVAILABLE_DEVICES")
    except Exception as error:
        return f"The GPU plugin does not start: {explain(error)}"
    return "No OpenCL driver offers a GPU."
