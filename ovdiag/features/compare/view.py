"""Runs from several reports as one table: what differs, and what it did to the figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ovdiag.records.machine import Machine
from ovdiag.records.metrics import CPU, METRICS
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.views import captions, figures, pairs
from ovdiag.views.commands import run_words
from ovdiag.views.comparisons import reading
from ovdiag.views.figures import DASH, printable
from ovdiag.views.run_changes import Pair
from ovdiag.views.view import ALONE, BeforeAfter, Table, Text, View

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
_FIGURES = ("p99", "compile", "first-call", CPU, "peak-memory")
# The picture has room for the first of these, and the last.
_MOST_COLUMNS = 4


def view(report: Report) -> View | None:
    if not report.is_side_by_side or all(run.trace for run in report.runs):
        return None
    facts = [
        [
            label,
            *(printable(str(say(run.machine or Machine(), run) or DASH)) for run in report.runs),
        ]
        for label, say in _FACTS.items()
    ]
    alike = [f"{row[0]}: {row[1]}" for row in facts if len(set(row[1:])) == 1 and row[1] != DASH]
    differing, pair = [row for row in facts if len(set(row[1:])) > 1], first_and_last(report)
    metrics = [*dict.fromkeys(goal for run in report.runs for goal in run.goals), *_FIGURES]
    head = ["", *(printable(run.label) for run in report.runs)]
    rows = [[METRICS[metric].name, *_against_first(report, metric)] for metric in metrics]
    few_head, *few_rows = [[*row[:-1][:_MOST_COLUMNS], row[-1]] for row in (head, *rows)]
    title = f"From {pair.before_name} to {pair.after_name}"
    bars = [BeforeAfter(title, pairs.with_memory(pair), "")] if pair.changes else []
    made = View(
        "Side by side",
        pair.sentence or _what_changed(pair, differing),
        subheading=_what_changed(pair, differing) if pair.sentence else "",
        result=next(iter(bars), None),
        proof=Table(few_rows, few_head),
        blocks=[
            Text(CAVEAT, is_strong=True),
            *bars,
            Table([*rows, *differing], head),
            Text(f"The same in all: {' · '.join(alike)}." if alike else ""),
        ],
        command=run_words(report),
        rank=ALONE,
    )
    made = pairs.with_pair(made, pair)
    assert made.action
    others = (row for row in differing if row[0] in _OF_THE_BOX and row[1] != row[-1])
    changed = [*pair.settings_changed, *(f"{row[0]} {row[1]} → {row[-1]}" for row in others)]
    text = figures.sentence(", ".join(changed)) if changed else made.action.text
    return replace(made, action=replace(made.action, text=text, remark=CAVEAT))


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


def _against_first(report: Report, metric: str) -> list[str]:
    values = [METRICS[metric].of_run(run) for run in report.runs]
    first, show = values[0], partial(reading, metric=metric, digits=figures.TABLE_DIGITS)
    return [
        show(value) + (f" ({figures.change(value / first)})" if index and value and first else "")
        for index, value in enumerate(values)
    ]
