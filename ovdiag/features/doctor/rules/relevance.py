"""What the box's findings mean for one run. A device that it does not use is not its cause."""

import re
from dataclasses import replace

from ovdiag.features.doctor.rules.findings import not_applicable
from ovdiag.records.finding import NOTE, VIDEO_DRIVER, Finding, worst_first
from ovdiag.records.report import Report
from ovdiag.settings import VIRTUAL_DEVICES, Settings
from ovdiag.settings.devices import device_kind
from ovdiag.settings.sources import split_also

_UNUSED = "This run does not use that device."


def weighed_for(settings: Settings, report: Report) -> Report:
    machine, asked = report.machine, _asked(settings, report)
    kinds = {device_kind(name) for name in asked}
    gpus = [machine.device(name) for name in asked if device_kind(name) == "GPU"]
    # With no GPU the default is the CPU, so a broken GPU may be why the run is there.
    fell_back = not (machine.gpus or "NPU" in kinds or settings.device == "CPU")
    misses_a_gpu = None in gpus or fell_back
    unused: set[str | None] = {gpu.name for gpu in machine.gpus if gpu not in gpus}
    for card in report.box.intel_cards if report.box else ():
        if card.kind == "NPU":
            is_used = "NPU" in kinds
        else:
            seen = machine.gpu_of(card)
            is_used = seen in gpus if seen else misses_a_gpu
        if not is_used:
            unused.add(card.address)
    if not misses_a_gpu:
        # A fault that names no device is about an OpenCL driver other than the run's.
        unused.add(None)

    def weighed(finding: Finding) -> Finding:
        if finding.id == VIDEO_DRIVER:
            return _for_video(finding, settings)
        is_unused = finding.device in unused and finding.id not in ("cpu-quota", "power-mode")
        return _set_aside(finding) if is_unused else finding

    findings = (
        weighed(f) for f in report.findings if not (f.device in unused and machine.device(f.device))
    )
    return replace(report, findings=worst_first(findings))


def _asked(settings: Settings, report: Report) -> list[str]:
    """AUTO and its kin name their devices after a colon, or else may take any."""
    names = [settings.device or report.machine.best_device]
    names += [split_also(entry)[1] or names[0] for entry in settings.also]
    if any(name in VIRTUAL_DEVICES for name in names):
        names += [device.name for device in report.machine.devices]
    return re.findall(r"(?<!-)\b[GN]PU(?:\.\d+)?", " ".join(names))


def _for_video(finding: Finding, settings: Settings) -> Finding:
    """A run that decodes in software loses nothing by it that was measured."""
    is_moot = finding.is_fault and not settings.asks_for_hardware_decoder
    return replace(finding, status=NOTE) if is_moot else finding


def _set_aside(finding: Finding) -> Finding:
    if finding.is_fault:
        evidence = f"{finding.evidence} {_UNUSED}"
        return replace(finding, status=NOTE, cost=0.0, evidence=evidence)
    if finding.open_reason and finding.device:
        return replace(not_applicable(finding.id, _UNUSED), device=finding.device)
    return finding
