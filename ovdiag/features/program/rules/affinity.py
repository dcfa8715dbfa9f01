"""Is the program confined to too few cores, or are its workers pinned to the same one?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ovdiag.records.finding import (
    NO_ACTION,
    NOT_APPLICABLE,
    OK,
    PROBLEM,
    SKIPPED,
    UNCLEAR,
    WARNING,
    Finding,
)
from ovdiag.records.program import OPENMP, BusyThread, Program
from ovdiag.records.traced_model import KMP, PROC_BIND
from ovdiag.settings.changes import PROPERTY, VARIABLE
from ovdiag.views.figures import count, listed, percent

_finding = partial(Finding, "app-affinity")
_BUSY_CORES = 0.15
_FULL_SHARE = 0.8
# Threads that share a core wait for it this much of their time, or more.
_QUEUE_SHARE = 0.2


def judge_affinity(program: Program, bound_by: str = "") -> Finding:
    """`bound_by` is the variable that tells OpenMP to bind its threads, if one is set."""
    if program.threads is None or not program.box_cores:
        is_linux = program.gpu_open is not None
        why = "It was not seen for long enough." if is_linux else "This system does not tell."
        reason = UNCLEAR if is_linux else NOT_APPLICABLE
        return _finding(
            SKIPPED, "Which cores it may use is not known.", why, NO_ACTION, reason=reason
        )
    busy = [thread for thread in program.threads if thread.cores >= _BUSY_CORES]
    usable = {core for thread in busy for core in thread.allowed}
    for allowed in sorted({thread.allowed for thread in busy}, key=len):
        inside = [thread for thread in busy if set(thread.allowed) <= set(allowed)]
        is_full = sum(thread.cores for thread in inside) >= _FULL_SHARE * len(allowed)
        # Pinning each thread to a core of its own is what OpenVINO does, and is right.
        has_room = sum(t.cores for t in program.threads) <= program.box_cores - _FULL_SHARE
        if (
            is_full
            and has_room
            and len(allowed) < program.box_cores
            and _is_crowded(inside, allowed)
        ):
            return _crowded(program, inside, allowed)
    used = sum(thread.cores for thread in busy)
    if (
        program.allowed_cores
        and _FULL_SHARE * program.allowed_cores <= used <= program.box_cores - _FULL_SHARE
        and program.allowed_cores < program.box_cores
    ):
        confined = _finding(
            WARNING,
            f"It may use only {program.allowed_cores} of the box's {program.box_cores} cores.",
            f"It keeps {used:.1f} cores busy, and is confined to {_cores(sorted(usable))}.",
            "If that is not meant, remove the limit: taskset, sched_setaffinity, "
            "CPUAffinity or the container's cpuset.",
            cost=1 - program.allowed_cores / program.box_cores,
        )
        is_bound = bound_by and OPENMP in program.libraries
        return _by_openmp(confined, bound_by) if is_bound else confined
    evidence = (
        f"It has {count(len(busy), 'busy thread')}, "
        f"and they use {used:.1f} of {program.box_cores} cores."
    )
    return _finding(OK, "Its threads are not held to too few cores.", evidence, NO_ACTION)


def _by_openmp(confined: Finding, variable: str) -> Finding:
    name, value = (KMP, "disabled") if variable == KMP else (PROC_BIND, "false")
    why = f"{variable} is set, so OpenMP binds the thread that loads it. OpenVINO inherits that."
    return replace(
        confined,
        title=f"{confined.title[:-1]}, and OpenMP is told to bind its threads.",
        evidence=f"{confined.evidence} {why}",
        action=f"Set {name}={value} before the program starts. If it is still confined, look for "
        "taskset, CPUAffinity or a container's cpuset.",
        example=f"export {name}={value}",
        changes={VARIABLE + name: value},
    )


def _is_crowded(threads: Sequence[BusyThread], allowed: Sequence[int]) -> bool:
    waiting = [t for t in threads if t.waiting_share is None or t.waiting_share >= _QUEUE_SHARE]
    return len(waiting) > len(allowed)


def _crowded(program: Program, threads: Sequence[BusyThread], allowed: Sequence[int]) -> Finding:
    processes, box_cores = len({thread.pid for thread in threads}), program.box_cores or 0
    whose = (
        f"The busy threads of {processes} processes"
        if processes > 1
        else f"{len(threads)} busy threads"
    )
    waits = [thread.waiting_share for thread in threads if thread.waiting_share is not None]
    evidence = f"They share {_cores(allowed)}, and the box has {box_cores} cores."
    if waits:
        evidence += f" Each waits for a core {percent(sum(waits) / len(waits))} of the time."
    action = "Set ENABLE_CPU_PINNING to false when you compile the model."
    changes = {f"{PROPERTY}ENABLE_CPU_PINNING": "NO"}
    if (program.allowed_cores or box_cores) <= len(allowed):
        changes = {}
        action = "Remove the limit: taskset, CPUAffinity or the container's cpuset."
    return _finding(
        PROBLEM,
        f"{whose} may run only on {_cores(allowed)}.",
        evidence,
        action,
        cost=1 - len(allowed) / min(len(threads), box_cores),
        detail="Cpus_allowed_list in /proc/PID/task/*/status shows it.",
        changes=changes,
    )


def _cores(numbers: Sequence[int]) -> str:
    if len(numbers) > 4:
        return f"{len(numbers)} cores"
    return f"core{'s' if len(numbers) > 1 else ''} {listed(map(str, numbers))}"
