"""Runs from several reports as one table: what differs, and what it did to the figures."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.records.run import Run, Summary
from ovdiag.views import captions, figures
from ovdiag.views.figures import DASH, printable
from ovdiag.views.run_changes import Pair

CAVEAT = "Not measured together: a small difference may come from other programs or from heat."
_Describe = Callable[[Machine, Run], object]
_FACTS: dict[str, _Describe] = {
    "CPU": lambda machine, run: captions.machine_facts(machine)[0],
    "GPU": lambda machine, run: ", ".join(captions.short_name(g.full_name) for g in machine.gpus),
    "GPU driver": lambda machine, run: ", ".join(gpu.driver or DASH for gpu in machine.gpus),
    "OpenVINO": lambda machine, run: run.effective.openvino or machine.openvino,
    "System": lambda machine, run: machine.os,
    "Kernel": lambda machine, run: machine.kernel,
    "ovdiag": lambda machine, run: machine.ovdiag,
    "Model": lambda machine, run: captions.model_name(run.settings),
    "Inputs": lambda machine, run: run.model and captions.model_caption(run.model),
    "Settings": lambda machine, run: captions.settings_caption(run.settings),
    "Device": lambda machine, run: captions.device_caption(run),
    "Frames": lambda machine, run: captions.feed_caption(run),
    "Requests": lambda machine, run: captions.requests_caption(run),
    "Error": lambda machine, run: run.error,
}
_OF_THE_BOX = ("CPU", "GPU", "GPU driver", "OpenVINO", "System", "Kernel")
_FIGURES: dict[str, tuple[Callable[[Summary], float | None], Callable[[float | None], str]]] = {
    "Throughput": (lambda summary: summary.fps, figures.table_fps),
    "Latency, median": (lambda summary: summary.latency_ms.p50, figures.table_duration),
    "Latency, p99": (lambda summary: summary.latency_ms.p99, figures.table_duration),
    "Compile": (lambda summary: summary.compile_ms, figures.table_duration),
    "First inference": (lambda summary: summary.first_inference_ms, figures.table_duration),
    "CPU cores used": (lambda summary: summary.cpu_cores, figures.number),
    "Peak RSS": (lambda summary: summary.rss_peak_bytes, figures.size),
}


@dataclass(frozen=True)
class SideBySide:
    names: list[str]
    # Each row is its label and then a cell for each run.
    differing: list[list[str]]
    figures: list[list[str]]
    # As one sentence.
    alike: str
    # From the first to the last, a few words each.
    changed: list[str]
    headline: str


def side_by_side(report: Report) -> SideBySide:
    facts = [
        [
            label,
            *(
                printable(str(describe(run.machine or Machine(), run) or DASH))
                for run in report.runs
            ),
        ]
        for label, describe in _FACTS.items()
    ]
    alike = [f"{row[0]}: {row[1]}" for row in facts if len(set(row[1:])) == 1 and row[1] != DASH]
    names = [printable(run.label) for run in report.runs]
    differing = [row for row in facts if len(set(row[1:])) > 1]
    pair = first_and_last(report)
    others = (row for row in differing if row[0] in _OF_THE_BOX and row[1] != row[-1])
    changed = [*pair.settings_changed, *(f"{row[0]} {row[1]} → {row[-1]}" for row in others)]
    return SideBySide(
        names=names,
        differing=differing,
        changed=changed,
        headline=figures.sentences(pair.sentence, _what_changed(pair, differing)),
        figures=[
            [label, *_against_first([read(run.summary) for run in report.runs], show)]
            for label, (read, show) in _FIGURES.items()
        ],
        alike=f"The same in all: {' · '.join(alike)}." if alike else "",
    )


def first_and_last(report: Report) -> Pair:
    first, last = report.runs[0], report.runs[-1]
    # Two boxes keep the same model in different folders.
    same_place = replace(last.settings, cache_dir=first.settings.cache_dir)
    if captions.model_name(first.settings) == captions.model_name(last.settings):
        same_place = replace(same_place, model=first.settings.model)
    return Pair(
        first, replace(last, settings=same_place), printable(first.label), printable(last.label)
    )


def _what_changed(pair: Pair, differing: list[list[str]]) -> str:
    of_box = [row[0] for row in differing if row[0] in _OF_THE_BOX]
    if changed := [*pair.settings_changed, *(f"another {name}" for name in of_box)]:
        return f"What changed: {', '.join(changed)}."
    if differing:
        return f"They differ in: {', '.join(row[0] for row in differing)}."
    return "Hardware, versions and settings are the same."


def _against_first(values: list[float | None], show: Callable[[float | None], str]) -> list[str]:
    first = values[0]
    return [
        show(value) + (f" ({figures.change(value / first)})" if index and value and first else "")
        for index, value in enumerate(values)
    ]
