"""A watched program in words."""

from collections.abc import Sequence

from ovdiag.features.program.words import program_failure, threads_line
from ovdiag.records.finding import NOTE, Finding
from ovdiag.records.program import Program
from ovdiag.records.run import Run
from ovdiag.records.trace import Trace
from ovdiag.views.counters import counters_line
from ovdiag.views.figures import count, elapsed, number, printable, size


def program_name(program: Program) -> str:
    return f"{program_title(program)} ({program.pid})"


def program_title(program: Program) -> str:
    return printable(f"{program.name} {program.script or ''}".strip())


def runtime_caption(program: Program) -> str:
    if program.openvino is None:
        return "No OpenVINO is loaded"
    plugins = f"plugins {', '.join(program.plugins)}" if program.plugins else "no plugin yet"
    return printable(f"OpenVINO {program.openvino or 'of unknown version'}, {plugins}")


def watch_caption(run: Run) -> str:
    assert run.program
    children = run.program.processes - 1
    family = f", with {children} child process{'es' if children > 1 else ''}" if children else ""
    ending = "It ended after" if run.program.ended else "Watched for"
    return f"{ending} {elapsed(run.duration_s)}{family}"


def trace_verdict(findings: Sequence[Finding], trace: Trace) -> str:
    grave = [finding.title for finding in findings if finding.is_fault][:1]
    outside = [finding for finding in findings if finding.id == "app-outside"]
    crash = [failure] if (failure := program_failure(trace)) else []
    if not trace.main_model:
        return " ".join([*crash, *(finding.title for finding in outside), *grave])
    notes = [finding.title for finding in outside if finding.status == NOTE]
    return " ".join([*crash, *(grave or [*(["No fault was found."] if not crash else []), *notes])])


def program_verdict(run: Run, findings: Sequence[Finding], trace: Trace | None = None) -> str:
    assert run.program
    grave = [finding.title for finding in findings if finding.is_fault]
    # The threads are news only if something is wrong with them.
    plain = [finding.title for finding in findings if finding.id != "app-affinity"]
    titles = grave or plain or [f"{watch_caption(run)}."]
    said = trace_verdict(findings, trace) if trace else " ".join(titles)
    return printable(f"{program_name(run.program)}: {said}")


def program_lines(run: Run) -> list[tuple[str, str]]:
    assert run.program
    summary, usage = run.summary, run.samples[-1].usage if run.samples else None
    lines = [
        ("Program", f"{program_name(run.program)} · {watch_caption(run)}"),
        ("Runtime", runtime_caption(run.program)),
    ]
    if usage:
        parts = f"heap {size(usage.anonymous_bytes)} · mapped files {size(usage.file_bytes)}"
        lines += [
            (
                "Memory",
                f"RSS {size(summary.rss_bytes)} · {parts} · peak {size(summary.rss_peak_bytes)}",
            ),
            ("CPU", f"{number(summary.cpu_cores)} cores · {count(usage.threads, 'thread')}"),
        ]
    if threads := threads_line(run.program):
        lines.append(("Busy threads", threads))
    return lines + ([("GPU", counters_line(summary.counters))] if summary.counters else [])


def listing_caption(found: int, unreadable: int) -> str:
    have = {0: "No program has", 1: "1 program has"}.get(found, f"{found} programs have")
    hidden = (
        f" Other users' processes ({unreadable}) are hidden; sudo shows them." if unreadable else ""
    )
    return f"{have} OpenVINO loaded.{hidden}"
