"""Keeps Windows from slowing the engine when ovdiag's window is covered or minimised."""

import ctypes
import sys

_POWER_THROTTLING, _VERSION, _EXECUTION_SPEED = 4, 1, 1


def refuse_power_throttling() -> None:
    if sys.platform != "win32":
        return
    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    # The execution speed is ours to set, and its throttling is off.
    state = (ctypes.c_ulong * 3)(_VERSION, _EXECUTION_SPEED, 0)
    this_process = ctypes.c_void_p(-1)
    if not kernel.SetProcessInformation(
        this_process, _POWER_THROTTLING, state, ctypes.sizeof(state)
    ):
        print(f"Power throttling stays as it is: error {ctypes.get_last_error()}", file=sys.stderr)
