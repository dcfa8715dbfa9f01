"""Runs in one screen: a single one, several against their baseline, or two saved reports."""

import re
from dataclasses import replace

from ovdiag.features.compare.side_by_side import CAVEAT, first_and_last, side_by_side
from ovdiag.records.finding import FAILED, NOTE
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.storage.brief import parts
from ovdiag.storage.brief.parts import BeforeAfter, Brief, Line, Panel
from ovdiag.views import captions
from ovdiag.views.alerts import alerts
from ovdiag.views.blocks import Table
from ovdiag.views.comparisons import outputs_sentence
from ovdiag.views.figures import sentence
from ovdiag.views.layers import type_rows
from ovdiag.views.run_changes import (
    LATENCY,
    MEMORY,
    THROUGHPUT,
    Change,
    Pair,
    against_baseline,
    pairs_with_baseline,
)
from ovdiag.views.run_summary import run_notes

_EFFECTS = {
    "Device": captions.device_caption,
    "Cache": captions.cache_caption,
    "Frames": captions.feed_caption,
    "Requests": captions.requests_caption,
}
_MOST_COLUMNS = 4


def of_runs(report: Report) -> Brief:
    run = report.main_run
    faults = [finding for finding in report.model_findings if finding.is_fault]
    made = Brief(box=parts.box_line(report), lines=parts.finding_lines(faults, None))
    if run is None:
        return made
    effects = [(name, text) for name, describe in _EFFECTS.items() if (text := describe(run))]
    made = replace(
        made,
        subject=parts.model_line(run.settings, run),
        alerts=alerts(run),
        result=parts.figures_panel(run),
        action=parts.log_panel(run)
        or (Panel("What took effect", rows=effects) if effects else None),
        chart=_chart(report, run),
        lines=[*made.lines, *(Line(NOTE, note) for note in run_notes(run))],
    )
    if run.error:
        return made
    if report.own_comparisons:
        return _compared(report, made)
    pair = against_baseline(report)
    if pair is None or not pair.sentence:
        return replace(made, lines=[*_other_runs(report, run), *made.lines])
    title = f"From {pair.before_name} to {_in_a_sentence(pair.after_name)}"
    return replace(
        _of_pair(made, pair),
        result=BeforeAfter(title, _with_memory(pair), "one run after the other"),
        lines=[*_other_runs(report, pair.after), *made.lines],
    )


def _chart(report: Report, run: Run) -> Table | list[Run] | None:
    if run.layers:
        return Table(type_rows(run.layers), ("Type", "Layers", "Time", "Share"))
    lettered = [replace(each, letter=letter) for letter, each in report.lettered_runs.items()]
    return lettered if any(each.summary.fps for each in lettered) else None


def _of_pair(made: Brief, pair: Pair) -> Brief:
    sides = [(name, say(pair.before), say(pair.after)) for name, say in _EFFECTS.items()]
    rows = [(name, after) for name, before, after in sides if after and before != after]
    changed = sentence(", ".join(pair.settings_changed) or "nothing: the settings are the same")
    return replace(
        made,
        subject=f"Baseline: {parts.model_line(pair.before.settings, pair.before)}",
        alerts=_alerts_of_both(pair),
        action=Panel(
            "What changed",
            changed,
            [row for row in rows if row[0] != "Cache" or pair.after.settings.cache],
        ),
    )


def _alerts_of_both(pair: Pair) -> list[str]:
    before, after = alerts(pair.before), alerts(pair.after)
    return [
        *(alert for alert in before if alert in after),
        *(f"In {pair.before_name}: {alert}" for alert in before if alert not in after),
        *(
            f"In {_in_a_sentence(pair.after_name)}: {alert}"
            for alert in after
            if alert not in before
        ),
    ]


def _in_a_sentence(name: str) -> str:
    return re.sub("^Run ", "run ", name)


def _with_memory(pair: Pair) -> list[Change]:
    memory = Change.between(MEMORY, pair.before, pair.after)
    return [*pair.changes, *[memory] * memory.is_measured]


def _compared(report: Report, made: Brief) -> Brief:
    last = report.own_comparisons[-1]
    pair = Pair(report.runs[last.a], report.runs[last.b], last.a_name or "A", last.b_name or "B")
    changes = [
        Change(measure, estimate.a_value, estimate.b_value)
        for measure, estimate in ((THROUGHPUT, last.throughput), (LATENCY, last.latency))
    ]
    made = _of_pair(made, pair)
    assert made.action
    return replace(
        made,
        result=BeforeAfter(
            f"From {pair.before_name} to {pair.after_name}", changes, "timed alternately"
        ),
        action=replace(made.action, remark=outputs_sentence(last)),
    )


def _other_runs(report: Report, shown: Run) -> list[Line]:
    lines, pairs = [], pairs_with_baseline(report)
    for letter, run in report.lettered_runs.items():
        pair = pairs.get(letter)
        if run.error:
            lines.append(Line(FAILED, f"Run {letter} failed. {run.error}"))
        elif pair and pair.sentence and run is not shown:
            changed = ", ".join(pair.settings_changed) or "the same settings"
            lines.append(Line(NOTE, f"{pair.sentence[:-1]}: {changed}."))
    return lines


def of_side_by_side(report: Report) -> Brief:
    sides, pair = side_by_side(report), first_and_last(report)
    first = replace(report, machine=pair.before.machine or report.machine, runs=report.runs[:1])
    rows = [["", *sides.names], *sides.figures]
    head, *body = [[*row[:-1][:_MOST_COLUMNS], row[-1]] for row in rows]
    made = _of_pair(Brief(box=parts.box_line(first), chart=Table(body, head)), pair)
    assert made.action
    title = f"From {pair.before_name} to {pair.after_name}"
    changed = sentence(", ".join(sides.changed)) if sides.changed else made.action.text
    return replace(
        made,
        headline=pair.sentence,
        result=BeforeAfter(title, _with_memory(pair), "") if pair.changes else None,
        action=replace(made.action, text=changed, remark=CAVEAT),
    )
