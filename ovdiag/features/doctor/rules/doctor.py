"""All of the box's findings, and the chain from the hardware to OpenVINO."""

from dataclasses import replace

from ovdiag.features.doctor.rules import hardware, npu, runtime, versions, video, windows
from ovdiag.features.doctor.rules.findings import fault, not_applicable, sees_unlisted_gpu
from ovdiag.features.doctor.rules.packages import Remedy, get_legacy
from ovdiag.records.box import DENIED, MISSING, OPENS, Box, Card, ChainLink, DeviceTable
from ovdiag.records.finding import OK, PROBLEM, SKIPPED, Finding, worst_first
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.views.figures import sentences

_UNKNOWN = "not known"
# The checks whose problems can hide a GPU.
_LINKS = ("gpu-driver", "gpu-access", "opencl", "runtime-version", "rebar")


def examined(report: Report, box: Box, table: DeviceTable) -> Report:
    machine = report.machine
    if box.cards:
        box = replace(box, cards=tuple(_typed(card, machine) for card in box.cards))
    found = (windows.findings if box.is_windows else _linux_findings)(box, machine, table)
    found += video.video_driver(box, machine, table)
    findings = [
        *worst_first([*found, *npu.npu_runtime(box, machine, table), windows.power_mode(box)])
    ]
    if box.is_windows:
        is_needed = not all(map(table.is_unsupported, box.intel_gpus))
        chain = (*windows.chain(box, machine, findings), _openvino_link(box, machine, is_needed))
    else:
        chain = _chain(box, machine, table, findings)
    return replace(report, box=box, chain=chain, findings=tuple(findings))


def _linux_findings(box: Box, machine: Machine, table: DeviceTable) -> list[Finding]:
    """Returns them in the order of the chain, so that the first problem is mended first."""
    findings = [
        *hardware.gpu_driver(box, machine),
        *hardware.gpu_access(box, machine),
        *runtime.opencl(box, machine, table),
        *versions.runtime_version(box, machine, table),
        *hardware.rebar(box, machine),
        *hardware.pcie(box, machine),
        *hardware.capped_clock(box, machine),
        *hardware.cpu_limits(box, machine),
    ]
    too_old = {card.address for card in box.intel_gpus if table.is_unsupported(card)}
    findings = [_moot(f) if f.device in too_old else f for f in findings]
    explained = too_old | {f.device for f in findings if f.status == PROBLEM and f.id in _LINKS}
    for card in box.intel_gpus if box.live and None not in explained else ():
        if card.address not in explained and not machine.gpu_of(card):
            findings = [f for f in findings if (f.id, f.status) != ("opencl", OK)]
            findings.append(_unexplained(box, machine, table, card))
    return findings


def _typed(card: Card, machine: Machine) -> Card:
    gpu = machine.gpu_of(card)
    return replace(card, discrete=gpu.type == "discrete") if gpu and gpu.type else card


def _moot(finding: Finding) -> Finding:
    """No repair makes an unsupported GPU usable."""
    if finding.id == "runtime-version" or finding.status == OK:
        return finding
    return replace(
        not_applicable(finding.id, "No runtime supports this GPU."), device=finding.device
    )


def _unexplained(box: Box, machine: Machine, table: DeviceTable, card: Card) -> Finding:
    evidence = sentences(
        f"The drivers and permissions for {card.name} look right.", machine.no_gpu_reason
    )
    remedy = Remedy("The runtime may be older than the GPU: update it.")
    if table.is_legacy(card):
        remedy = get_legacy(box, table)
    action = f"{remedy.action} If that fails, send us the file that the last command below saves."
    texts = ("OpenVINO does not see the GPU, and the cause is unknown.", evidence, action)
    return fault("opencl", texts, *remedy.commands, "ovdiag doctor --capture box.tar.gz", card=card)


def _chain(
    box: Box, machine: Machine, table: DeviceTable, findings: list[Finding]
) -> tuple[ChainLink, ...]:
    """For the first GPU with a problem, or else the first GPU."""
    faulty = {finding.device for finding in findings if finding.status == PROBLEM}
    cards = sorted(box.intel_gpus, key=lambda c: (c.address not in faulty, table.is_unsupported(c)))
    card = cards[0] if cards else None

    def status(check: str) -> str:
        own = (f.status for f in findings if card and (f.id, f.device) == (check, card.address))
        return next(own, SKIPPED)

    gpu = machine.gpu_of(card) if card else next(iter(machine.gpus), None)
    version = (gpu and gpu.driver) or versions.version_for(box, table, card)
    is_usable = card is not None and not table.is_unsupported(card)
    kernel_links = _kernel_links(box, machine, card, status("gpu-driver"))
    return (
        *(k if is_usable or k.status == OK else replace(k, status=SKIPPED) for k in kernel_links),
        *_opencl_links(box, machine, needed=is_usable or box.has_dxg),
        ChainLink(
            "Runtime version",
            status("runtime-version"),
            (version or _UNKNOWN).partition("-")[0],
        ),
        _openvino_link(box, machine, is_usable),
    )


def _kernel_links(
    box: Box, machine: Machine, card: Card | None, driver_status: str
) -> list[ChainLink]:
    names = ("PCI device", "Kernel driver", "Device file", "Permission")
    if card is None:
        is_hidden = box.cards is None or box.has_dxg or sees_unlisted_gpu(box, machine)
        first = _UNKNOWN if is_hidden else "no Intel GPU"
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
    return [ChainLink("OpenCL loader", *loader[box.has_loader]), ChainLink("OpenCL driver", *icd)]


def _openvino_link(box: Box, machine: Machine, needed: bool) -> ChainLink:
    if box.openvino_error or box.listing_error:
        return ChainLink(
            "OpenVINO", PROBLEM, "does not load" if box.openvino_error else "driver fails"
        )
    if machine.gpus:
        return ChainLink("OpenVINO", OK, "sees " + ", ".join(gpu.name for gpu in machine.gpus))
    if not box.live:
        return ChainLink("OpenVINO", SKIPPED, "not run")
    return ChainLink("OpenVINO", PROBLEM if needed else SKIPPED, "sees no GPU")
