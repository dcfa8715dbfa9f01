"""What checks read of the box itself."""

from ovdiag.runner.session import Session
from ovdiag.system import load, memory
from ovdiag.system.kernel_log import read_hang_lines
from ovdiag.system.load import OtherLoad


def load_beside(session: Session, seconds: float) -> OtherLoad:
    """Runs the model, and returns what other programs did meanwhile."""
    session.make_ready()
    meter = load.LoadMeter(session.pid or 0, session.snapshot().effective.pci_address)
    session.run(seconds)
    return meter.read()


def kernel_hang_lines() -> list[str] | None:
    """Returns None where the kernel's log may not be read."""
    return read_hang_lines()


def free_memory_bytes() -> int:
    return memory.free_bytes()
