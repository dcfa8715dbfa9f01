"""Runs from several reports as one table: what differs, and what it did to the figures."""

from collections.abc import Callable
from dataclasses import dataclass

from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.records.run import Run, Summary
from ovdiag.wording import captions, figures
from ovdiag.wording.figures import DASH, printable

CAVEAT = (
    "Not measured together: these figures come from different runs, so a small difference may be "
    "only the day's load or heat."
)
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
    "Feed": lambda machine, run: captions.feed_caption(run),
    "Requests": lambda machine, run: captions.requests_caption(run),
    "Error": lambda machine, run: run.error,
}
_FIGURES: dict[str, tuple[Callable[[Summary], float | None], Callable[[float | None], str]]] = {
    "Throughput": (lambda summary: summary.fps, figures.fps),
    "Latency, median": (lambda summary: summary.latency_ms.p50, figures.duration),
    "Latency, p99": (lambda summary: summary.latency_ms.p99, figures.duration),
    "Compile": (lambda summary: summary.compile_ms, figures.duration),
    "First inference": (lambda summary: summary.first_inference_ms, figures.duration),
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

    @property
    def headline(self) -> str:
        what = ", ".join(row[0] for row in self.differing)
        return (
            f"They differ in: {what}." if what else "Hardware, versions and settings are the same."
        )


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
    return SideBySide(
        names=[printable(run.label) for run in report.runs],
        differing=[row for row in facts if len(set(row[1:])) > 1],
        figures=[
            [label, *_against_first([read(run.summary) for run in report.runs], show)]
            for label, (read, show) in _FIGURES.items()
        ],
        alike=f"The same in all: {' · '.join(alike)}." if alike else "",
    )


def _against_first(values: list[float | None], show: Callable[[float | None], str]) -> list[str]:
    first = values[0]
    return [
        show(value) + (f" ({figures.change(value / first)})" if index and value and first else "")
        for index, value in enumerate(values)
    ]
