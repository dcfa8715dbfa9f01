"""Did the GPU stop answering? The runs hold the watchdog's word; this adds the kernel's."""

from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.system.kernel_log import read_hang_lines


def seconds(lab: Lab) -> float:
    return 0.0


def measure(lab: Lab) -> None:
    if not lab.machine.gpus:
        raise NotApplicableError("OpenVINO sees no GPU.")
    lines = read_hang_lines()
    lab.evidence.figures["kernel_hangs"] = None if lines is None else len(lines)
    lab.evidence.facts["last"] = lines[-1] if lines else ""
