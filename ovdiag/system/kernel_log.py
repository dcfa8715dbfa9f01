"""What the kernel has said about GPU hangs."""

import os
import re
from collections.abc import Iterable, Iterator

_HANG = re.compile(
    r"\b(i915|xe)\b.*(GPU HANG|Resetting \w+|Engine reset|Timedout job|reset queued)"
    # i915 cancels an overlong job with a line that names the driver last.
    r"|Fence expiration time out i915"
)


def hang_lines(records: Iterable[str]) -> list[str]:
    return [
        record.partition(";")[2].splitlines()[0]
        for record in records
        if _HANG.search(record.partition(";")[2])
    ]


def read_hang_lines() -> list[str] | None:
    """None where the log needs root, as on most systems."""
    try:
        descriptor = os.open("/dev/kmsg", os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    except OSError:
        return None
    try:
        return hang_lines(_records(descriptor))
    finally:
        os.close(descriptor)


def _records(descriptor: int) -> Iterator[str]:
    while True:
        try:
            record = os.read(descriptor, 8192)
        except BrokenPipeError:
            # A record was overwritten while we read; the next read goes on.
            continue
        except OSError:
            return
        if not record:
            return
        yield record.decode(errors="replace")
