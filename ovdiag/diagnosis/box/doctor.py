"""All of the box's findings, and the chain from the hardware to OpenVINO."""

from dataclasses import replace

from ovdiag.diagnosis.box import hardware, runtime
from ovdiag.diagnosis.box.findings import fault
from ovdiag.records.box import DENIED, MISSING, OPENS, Box, Card, ChainLink, DeviceTable
from ovdiag.records.finding import OK, PROBLEM, SKIPPED, Finding, worst_first
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report

_UNKNOWN = "not known"


def examined(report: Report, box: Box, table: DeviceTable) -> Report:
    machine = report.machine
    # In the order of the chain, so that the first problem is the one to mend first.
    findings = [
        *hardware.gpu_driver(box, machine),
        *hardware.gpu_access(box, machine),
        *runtime.opencl(box, machine, table),
        *runtime.runtime_version(box, machine, table),
        *hardware.rebar(box, machine),
        *hardware.pcie(box, machine),
        *hardware.capped_clock(box, machine),
        *hardware.cpu_quota(box, machine),
    ]
    lost = box.live and box.intel_gpus and not machine.gpus
    if lost and not any(finding.status == PROBLEM for finding in findings):
        findings = [f for f in findings if f.id != "opencl"] + [_unexplained(machine)]
    findings = list(worst_first(findings))
    return replace(report, box=box, chain=_chain(box, machine, findings), findings=tuple(findings))


def _unexplained(machine: Machine) -> Finding:
    evidence = f"Every link before it looks whole. {machine.no_gpu_reason or ''}".strip()
    action = "The runtime may be older than the GPU: update it. Send us a capture if that fails."
    texts = ("OpenVINO does not see the GPU, for no cause that we know.", evidence, action)
    return fault("opencl", texts, "ovdiag doctor --capture box.tar.gz")


def _chain(box: Box, machine: Machine, findings: list[Finding]) -> tuple[ChainLink, ...]:
    """For the first GPU with a problem, or else the first GPU."""
    faulty = {finding.device for finding in findings if finding.status == PROBLEM}
    cards = sorted(box.intel_gpus, key=lambda card: card.address not in faulty)
    card = cards[0] if cards else None

    def status(check: str) -> str:
        own = (f.status for f in findings if card and (f.id, f.device) == (check, card.address))
        return next(own, SKIPPED)

    packages = box.packages or {}
    version = packages.get(runtime.LEGACY) if card and card.family else None
    version = (
        version or packages.get(runtime.REGULAR) or next((g.driver for g in machine.gpus), None)
    )
    return (
        *_kernel_links(box, card, status("gpu-driver")),
        *_opencl_links(box, machine, needed=bool(card or box.has_dxg)),
        ChainLink(
            "Runtime version",
            status("runtime-version"),
            (version or _UNKNOWN).partition("-")[0],
        ),
        _openvino_link(box, machine, card),
    )


def _kernel_links(box: Box, card: Card | None, driver_status: str) -> list[ChainLink]:
    names = ("PCI device", "Kernel driver", "Render node", "Permission")
    if card is None:
        first = _UNKNOWN if box.cards is None else "no Intel GPU"
        return [ChainLink(name, SKIPPED, first if name == names[0] else "–") for name in names]
    node = (card.node or "").rpartition("/")[2]
    seen = {None: (SKIPPED, _UNKNOWN), MISSING: (PROBLEM, "missing")}.get(card.access, (OK, node))
    allowed = {OPENS: (OK, "opens"), DENIED: (PROBLEM, "denied")}.get(
        card.access or "", (SKIPPED, _UNKNOWN)
    )
    states = ((OK, card.pci_id), (driver_status, card.driver or "none"), seen, allowed)
    return [ChainLink(name, *state) for name, state in zip(names, states, strict=True)]


def _opencl_links(box: Box, machine: Machine, needed: bool) -> list[ChainLink]:
    absent = PROBLEM if needed and not machine.gpus else SKIPPED
    loader = {True: (OK, "installed"), False: (absent, "missing"), None: (SKIPPED, _UNKNOWN)}
    if box.icds is None:
        icd = (SKIPPED, _UNKNOWN)
    elif runtime.broken_icds(box) and not machine.gpus:
        icd = (PROBLEM, "library broken")
    elif not box.icds or (needed and runtime.lacks_intel_icd(box)):
        icd = (absent, "none for Intel" if box.icds else "none")
    else:
        icd = (OK, ", ".join(each.file.rpartition("/")[2] for each in box.icds))
    return [ChainLink("OpenCL loader", *loader[box.has_loader]), ChainLink("ICD", *icd)]


def _openvino_link(box: Box, machine: Machine, card: Card | None) -> ChainLink:
    if box.openvino_error or box.listing_error:
        return ChainLink(
            "OpenVINO", PROBLEM, "does not load" if box.openvino_error else "driver fails"
        )
    if machine.gpus:
        return ChainLink("OpenVINO", OK, "sees " + ", ".join(gpu.name for gpu in machine.gpus))
    if not box.live:
        return ChainLink("OpenVINO", SKIPPED, "not run")
    return ChainLink("OpenVINO", PROBLEM if card else SKIPPED, "sees no GPU")
