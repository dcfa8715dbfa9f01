"""Why an engine process ended, in plain words."""

import signal

from ovdiag.errors import CRASHED, NO_MEMORY, RAISED

_CRASH = "The inference process crashed inside OpenVINO or a driver"
_FILE_CHANGED = (
    "The inference process crashed because the model's weights or a cache entry changed in use"
)
_BAD_INSTRUCTION = "The inference process crashed on an instruction that this CPU does not have"
_OUT_OF_MEMORY = (
    "The inference process ran out of memory. Try a smaller batch or fewer requests, "
    "or close other programs."
)
_BY_SIGNAL = {
    "SIGKILL": "The inference process was killed by another program or user",
    "SIGTERM": "The inference process was ended by another program or user",
    "SIGBUS": _FILE_CHANGED,
    "SIGILL": _BAD_INSTRUCTION,
}
_BY_WINDOWS_STATUS = {0xC0000006: _FILE_CHANGED, 0xC000001D: _BAD_INSTRUCTION}
_WINDOWS_NO_MEMORY = 0xC0000017
_WINDOWS_ERRORS_FROM = 0xC0000000


def explain_exit(code: int | None, kernel_killed_for_memory: bool, log: str) -> tuple[str, str]:
    """Returns the message and the kind of failure."""
    if "bad_alloc" in log or "MemoryError" in log or code == _WINDOWS_NO_MEMORY:
        return _OUT_OF_MEMORY, NO_MEMORY
    if code is None:
        return "The inference process stopped answering.", CRASHED
    if code < 0:
        name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
        if name == "SIGKILL" and kernel_killed_for_memory:
            return _OUT_OF_MEMORY, NO_MEMORY
        return f"{_BY_SIGNAL.get(name, _CRASH)} ({name}).", CRASHED
    if code >= _WINDOWS_ERRORS_FROM:
        return f"{_BY_WINDOWS_STATUS.get(code, _CRASH)} (0x{code:08X}).", CRASHED
    last_words = f" It last printed: {log.splitlines()[-1]}" if log else ""
    return f"The inference process ended unexpectedly, with status {code}.{last_words}", RAISED
