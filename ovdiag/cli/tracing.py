"""Shares the terminal and its signals with a traced program."""

import signal
import sys
import threading
from dataclasses import replace

from ovdiag.cli import terminal
from ovdiag.cli.outputs import Outputs
from ovdiag.features.program.trace_job import TraceJob
from ovdiag.records.report import Report
from ovdiag.runner.trace.terminal import is_in_foreground
from ovdiag.storage.timeline_format import MOST_EVENTS, timeline_file


def record(job: TraceJob, outputs: Outputs, cancel: threading.Event) -> Report:
    if outputs.uses_stdout:
        job.command = replace(job.command, output=sys.stderr.fileno())
    with timeline_file(outputs.timeline, outputs.hide_names) as timeline:
        job.on_events = timeline.add if timeline else None
        _pass_signals_on(job, cancel)
        # The program writes to the same terminal, so no line may be drawn over.
        report = outputs.record(job, cancel, redraws=False)
    if timeline and timeline.left_out:
        terminal.show_remark(f"The timeline holds only the first {MOST_EVENTS:,} events.")
    return report


def _pass_signals_on(job: TraceJob, cancel: threading.Event) -> None:
    """Makes the first signal stop the trace, and the next one cancel the job."""

    def end(number: int, frame: object) -> None:
        job.stops.press(number)
        # Nobody who has asked it to stop expects the program to start again.
        if job.stops.forced.is_set() or job.trying or not job.has_begun:
            cancel.set()

    def pass_on(number: int, frame: object) -> None:
        if not (number == signal.SIGQUIT and is_in_foreground()):
            job.send(number)

    # A handler here also undoes an "ignore", which the program would otherwise inherit.
    signal.signal(signal.SIGINT, end)
    signal.signal(signal.SIGTERM, end)
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2):
        # One that is ignored, as under nohup, must stay so for the program too.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
