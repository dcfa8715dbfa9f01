"""The GPU driver's version, which OpenVINO does not report, straight from OpenCL."""

import ctypes
import sys
from typing import Any

_DEVICE_TYPE_ALL = 0xFFFFFFFF
_DEVICE_NAME = 0x102B
_DRIVER_VERSION = 0x102D
_MOST_HANDLES = 32


def load_loader() -> Any:
    try:
        return ctypes.CDLL("OpenCL.dll" if sys.platform == "win32" else "libOpenCL.so.1")
    except OSError:
        return None


def driver_versions() -> dict[str, str]:
    """By the device's OpenCL name, with which OpenVINO's full name begins."""
    library = load_loader()
    if library is None:
        return {}
    return {
        _text(library, device, _DEVICE_NAME): _text(library, device, _DRIVER_VERSION)
        for platform in _handles(library.clGetPlatformIDs)
        for device in _handles(library.clGetDeviceIDs, platform, ctypes.c_uint64(_DEVICE_TYPE_ALL))
    }


def _handles(function: Any, *leading: Any) -> list[ctypes.c_void_p]:
    handles, count = (ctypes.c_void_p * _MOST_HANDLES)(), ctypes.c_uint()
    if function(*leading, _MOST_HANDLES, handles, ctypes.byref(count)) != 0:
        return []
    return [ctypes.c_void_p(handle) for handle in handles[: count.value]]


def _text(library: Any, device: ctypes.c_void_p, key: int) -> str:
    buffer = ctypes.create_string_buffer(1024)
    library.clGetDeviceInfo(device, key, ctypes.c_size_t(len(buffer)), buffer, None)
    return buffer.value.decode(errors="replace").strip()
