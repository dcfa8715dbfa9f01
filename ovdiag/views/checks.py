"""Checks, and why they are skipped, in words."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ovdiag.records.finding import (
    FAILED,
    GPU_BOX_CHECKS,
    NO_TIME,
    NOT_APPLICABLE,
    NOTE,
    OK,
    OUTPUTS,
    SKIPPED,
    UNCLEAR,
    Finding,
)
from ovdiag.views.figures import count, listed, printable, sentences

# Any other is called by its id, with spaces.
_NAMES = {
    "gpu-driver": "GPU driver", "gpu-access": "GPU access", "opencl": "OpenCL",
    "rebar": "Resizable BAR", "pcie": "PCIe", "cpu-quota": "CPU quota", "pipeline": "video",
    "auto-batch": "automatic batching", "npu-runtime": "NPU driver",
    "warm-up": "warm-up", "fallback": "CPU fallback", "zero-copy": "zero-copy",
    "contention": "other programs", "per-call": "reuse", "gpu-hang": "GPU hang",
    "idle-gaps": "idle time", "busy-wait": "CPU use while waiting",
    "load-time": "start-up time", "cache": "model cache", "batch": "batch size",
    "async": "sync or async", "runtime-version": "driver version",
    "app-memory": "program's memory", "app-device": "program's device",
    "app-affinity": "cores", "app-compile": "repeated loading", "app-requests": "requests",
    "app-outside": "time outside OpenVINO", "app-config": "program's settings",
    "app-slowed": "calls in the program", "app-fallback": "framework's fallback",
    "app-fix": "change in the program", "app-video": "program's decoding",
    "decoder": "decoding on the GPU", "app-generation": "program's text generation",
}  # fmt: skip
CANCELLED = "The diagnosis was cancelled first."
NO_INTEL_GPU = "This box has no Intel GPU"
_GPU_CHECKS = {*GPU_BOX_CHECKS, "throttling", "gpu-hang", "busy-wait", "auto-batch", "decoder"}
_SKIPPED = {
    FAILED: "failed",
    UNCLEAR: "is unclear",
    NO_TIME: "did not fit in the time",
    NOT_APPLICABLE: "does not apply",
}


def check_name(check: str) -> str:
    return _NAMES.get(check) or printable(check.replace("-", " "))


def check_names(findings: Iterable[Finding]) -> str:
    return listed(check_name(finding.id) for finding in findings)


def skipped_title(check: str, reason: str) -> str:
    return f"The {check_name(check)} check {_SKIPPED[reason]}."


def no_time_phrase(findings: Iterable[Finding]) -> str:
    was_cancelled = any(finding.evidence == CANCELLED for finding in findings)
    return "did not run before you cancelled" if was_cancelled else _SKIPPED[NO_TIME]


def needs_attention(finding: Finding) -> bool:
    """Whether it is shown in full. The others are folded into a line."""
    return finding.status not in (OK, SKIPPED) or finding.reason in (FAILED, UNCLEAR)


def shown_in_full(findings: Sequence[Finding]) -> list[Finding]:
    """Returns them worst first, with failures above notes. Checks skipped alike become one."""
    shown: list[Finding] = []
    for finding in filter(needs_attention, findings):
        why = (finding.reason, finding.evidence)
        alike = [f for f in findings if f.reason and (f.reason, f.evidence) == why]
        if len(alike) < 2:
            shown.append(finding)
        elif finding is alike[0]:
            state = "failed" if finding.reason == FAILED else "are unclear"
            shown.append(
                replace(finding, title=f"{len(alike)} checks {state}: {check_names(alike)}.")
            )
    return sorted(shown, key=lambda f: (not f.is_fault, f.reason != FAILED, f.status == NOTE))


def folded(findings: Sequence[Finding]) -> list[tuple[str, list[Finding]]]:
    """Returns the other findings in groups, each with its line."""
    shown = {finding.id for finding in findings if needs_attention(finding)}

    def those(status: str, reason: str | None) -> list[Finding]:
        alike = (f for f in findings if (f.status, f.reason) == (status, reason))
        return [f for f in alike if f.status != OK or f.id not in shown]

    late = those(SKIPPED, NO_TIME)
    moot = those(SKIPPED, NOT_APPLICABLE)
    has_no_gpu = any(f.id == "gpu-driver" and f.evidence.startswith(NO_INTEL_GPU) for f in moot)
    of_gpu = [f for f in moot if f.id in _GPU_CHECKS and has_no_gpu]
    groups = (
        (late, no_time_phrase(late), no_time_phrase(late)),
        (those(SKIPPED, None), "was not run", "were not run"),
        (those(OK, None), "passed", "passed"),
        ([f for f in moot if f not in of_gpu], "does not apply", "do not apply"),
    )
    lines = [
        (
            sentences(
                f"{_number_of(group, 'check', one, many)}: {check_names(group)}.", _basis(group)
            ),
            group,
        )
        for group, one, many in groups
        if group
    ]
    gpu_line = _number_of(of_gpu, "GPU check", "does not apply", "do not apply")
    return lines + ([(f"{gpu_line}: this box has no Intel GPU.", of_gpu)] if of_gpu else [])


def _basis(group: Sequence[Finding]) -> str:
    """Says what outputs that passed were set against, since that limits what the pass means."""
    return next((f.evidence for f in group if (f.id, f.status) == (OUTPUTS, OK)), "")


def _number_of(findings: Sequence[Finding], noun: str, one: str, many: str) -> str:
    number = len({finding.id for finding in findings})
    return f"{count(number, noun)} {one if number == 1 else many}"


def mark_of(finding: Finding) -> str:
    return FAILED if finding.reason == FAILED else finding.status
