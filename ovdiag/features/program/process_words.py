"""A watched program in words."""

from ovdiag.features.program.words import threads_line
from ovdiag.records.program import CONTAINER, Program
from ovdiag.records.run import Run
from ovdiag.views.counters import counters_line
from ovdiag.views.figures import count, elapsed, number, printable, size


def program_name(program: Program) -> str:
    return f"{program_title(program)} ({program.pid})"


def program_title(program: Program) -> str:
    return printable(f"{program.name} {program.script or ''}".strip())


def home_caption(program: Program) -> str:
    """Says whether it runs in a container or as a service."""
    if program.runs_as == CONTAINER:
        return printable(f"in the container {program.unit}" if program.unit else "in a container")
    return printable(f"the service {program.unit}") if program.runs_as else ""


def listing_line(program: Program) -> str:
    return " · ".join(filter(None, (home_caption(program), runtime_caption(program))))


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


def program_lines(run: Run) -> list[tuple[str, str]]:
    assert run.program
    summary, usage = run.summary, run.samples[-1].usage if run.samples else None
    lines = [
        ("Program", f"{program_name(run.program)} · {watch_caption(run)}"),
        ("Runtime", listing_line(run.program)),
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
    hidden = f" This user may not look into {unreadable} of the processes."
    return f"{have} OpenVINO loaded.{hidden if unreadable else ''}"
