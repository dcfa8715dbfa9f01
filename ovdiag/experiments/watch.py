"""Watches a running program, and judges what it sees."""

from ovdiag.diagnosis.program.device import judge_device
from ovdiag.diagnosis.program.memory import judge_memory
from ovdiag.records.finding import worst_first
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.records.run import Run

DEFAULT_WATCH_S = 20.0


def watch_report(run: Run, machine: Machine) -> Report:
    findings = worst_first([judge_memory(run), judge_device(run, machine)])
    return Report(created=now_utc(), machine=machine, runs=(run,), findings=findings)
