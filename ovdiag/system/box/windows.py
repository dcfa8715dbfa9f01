"""Asks Windows about its GPUs, NPUs and power. The rules are in `diagnosis.box.windows`."""

import ctypes
import os
import queue
import re
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import psutil

from ovdiag.records.box import (
    NEEDS_RESTART,
    POWER_MODES,
    POWER_SAVER,
    Box,
    Card,
    DeviceTable,
    Icd,
    Power,
)

assert sys.platform == "win32"
import winreg  # noqa: E402  (other systems lack it)

# From cfgmgr32.h and cfg.h.
_BY_ENUMERATOR_AND_PRESENT = 0x101
_COMPATIBLE_IDS, _SERVICE, _DRIVER_KEY, _BUS_NUMBER, _ADDRESS = 0x03, 0x05, 0x0A, 0x16, 0x1D
_NEEDS_RESTART_FLAG, _HAS_PROBLEM_FLAG = 0x100, 0x400
_CLASSES = r"SYSTEM\CurrentControlSet\Control\Class"
_VENDORS = r"SOFTWARE\Khronos\OpenCL\Vendors"
_PLANS = {
    "a1841308-3541-4fab-bc81-f71556f20b4a": POWER_SAVER,
    "381b4222-f694-41f0-9685-ff5bb260df2e": "balanced",
    "8c5e7fda-e8bf-4a96-9a85-a6e23a8c635c": "high performance",
}
_MODE_WAIT_S = 1.0


def survey(table: DeviceTable) -> Box:
    box = Box(linux=False, icds=tuple(_listed_icds()), power=_power())
    try:
        manager = ctypes.WinDLL("cfgmgr32")
        cards = (_card(_Device(manager, node), name, table) for name, node in _pci_devices(manager))
        return replace(box, cards=tuple(filter(None, cards)))
    except OSError as error:
        return replace(box, survey_error=str(error))


def _pci_devices(manager: Any) -> Iterator[tuple[str, ctypes.c_ulong]]:
    """By bus and not by class: a device without a driver has no class."""
    length, wanted = ctypes.c_ulong(), _BY_ENUMERATOR_AND_PRESENT
    status = manager.CM_Get_Device_ID_List_SizeW(ctypes.byref(length), "PCI", wanted)
    names = ctypes.create_unicode_buffer(length.value + 1)
    if status := status or manager.CM_Get_Device_ID_ListW("PCI", names, len(names), wanted):
        raise OSError(f"Configuration Manager gave error {status}")
    if not names.value:
        raise OSError("it lists no PCI device at all")
    for name in filter(None, "".join(names).split("\0")):
        node = ctypes.c_ulong()
        if not manager.CM_Locate_DevNodeW(ctypes.byref(node), name, 0):
            yield name, node


class _Device:
    def __init__(self, manager: Any, node: ctypes.c_ulong) -> None:
        self._manager, self._node = manager, node

    def _property(self, which: int) -> bytes:
        content = ctypes.create_string_buffer(8192)
        length = ctypes.c_ulong(len(content))
        failed = self._manager.CM_Get_DevNode_Registry_PropertyW(
            self._node, which, None, content, ctypes.byref(length), 0
        )
        return b"" if failed else content.raw[: length.value]

    def text(self, which: int) -> str:
        return self._property(which).decode("utf-16-le", "replace").strip("\0")

    def address(self) -> str | None:
        found = [self._property(which) for which in (_BUS_NUMBER, _ADDRESS)]
        bus, place = (int.from_bytes(each, "little") for each in found)
        return f"0000:{bus:02x}:{place >> 16:02x}.{place & 0xFFFF:x}" if all(found) else None

    def problem_code(self) -> int | None:
        flags, code = ctypes.c_ulong(), ctypes.c_ulong()
        if self._manager.CM_Get_DevNode_Status(
            ctypes.byref(flags), ctypes.byref(code), self._node, 0
        ):
            return None
        if flags.value & _HAS_PROBLEM_FLAG:
            return code.value
        return NEEDS_RESTART if flags.value & _NEEDS_RESTART_FLAG else 0

    def driver_value(self, name: str) -> str | None:
        path = rf"{_CLASSES}\{self.text(_DRIVER_KEY)}"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            value = winreg.QueryValueEx(key, name)[0]
            return str(next(iter(value), "") if isinstance(value, list) else value) or None
        return None

    def children(self) -> Iterator["_Device"]:
        node, step = self._node, self._manager.CM_Get_Child
        while not step(ctypes.byref(found := ctypes.c_ulong()), node, 0):
            yield _Device(self._manager, found)
            node, step = found, self._manager.CM_Get_Sibling


def _card(device: _Device, name: str, table: DeviceTable) -> Card | None:
    pci_id = ":".join(re.findall(r"(?:VEN|DEV)_(\w{4})", name.upper()))
    npu, family = table.npu(pci_id), table.family(pci_id)
    if not (npu or family or "CC_03" in device.text(_COMPATIBLE_IDS).upper()):
        return None
    # A software component below the GPU may hold its OpenCL driver.
    libraries = (each.driver_value("OpenCLDriverName") for each in (device, *device.children()))
    library = next(filter(None, libraries), None)
    known = npu or family
    return Card(
        "NPU" if npu else "GPU",
        device.address() or pci_id,
        pci_id,
        family=known.name if known else None,
        driver=device.text(_SERVICE) or None,
        discrete=family.discrete if family else None,
        problem_code=device.problem_code(),
        driver_version=device.driver_value("DriverVersion"),
        opencl_driver=_icd("OpenCLDriverName", library) if library else None,
    )


def _icd(place: str, library: str) -> Icd:
    exists = os.path.exists(library) if os.path.isabs(library) else None  # noqa: PTH110, PTH117  (Path's can raise)
    return Icd(place, library, exists)


def _listed_icds() -> Iterator[Icd]:
    """The list is often absent, since today's drivers register with their device."""
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _VENDORS) as key:
        for index in range(winreg.QueryInfoKey(key)[1]):
            library, is_off, _ = winreg.EnumValue(key, index)
            if not is_off:
                yield _icd("the registry", library)


def _power() -> Power:
    """What an older Windows does not offer stays unknown."""
    plan = mode = battery = None
    with suppress(OSError, AttributeError):
        plan = _plan(ctypes.WinDLL("powrprof"))
    with suppress(OSError, AttributeError, queue.Empty):
        mode = _mode(ctypes.WinDLL("powrprof"))
    with suppress(OSError):
        battery = psutil.sensors_battery()
    return Power(plan, mode, battery.power_plugged is False if battery else None)


def _plan(power: Any) -> str | None:
    guid = ctypes.c_void_p()
    if power.PowerGetActiveScheme(None, ctypes.byref(guid)) or not guid:
        return None
    name = str(uuid.UUID(bytes_le=ctypes.string_at(guid, 16)))
    ctypes.WinDLL("kernel32").LocalFree(guid)
    return _PLANS.get(name, "custom")


def _mode(power: Any) -> str | None:
    """Windows tells the mode only to a listener, and does so at once."""
    told, handle = queue.SimpleQueue[int](), ctypes.c_void_p()
    listener = ctypes.WINFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p)(
        lambda mode, _: told.put(mode)
    )
    if power.PowerRegisterForEffectivePowerModeNotifications(
        1, listener, None, ctypes.byref(handle)
    ):
        return None
    try:
        return dict(enumerate(POWER_MODES)).get(told.get(timeout=_MODE_WAIT_S))
    finally:
        power.PowerUnregisterFromEffectivePowerModeNotifications(handle)
