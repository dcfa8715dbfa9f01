"""What is said of runs: a single one, several against their baseline, or two that were compared."""

from dataclasses import replace

from ovdiag.records.comparison import LATENCY, THROUGHPUT
from ovdiag.records.finding import FAILED, NOTE
from ovdiag.records.metrics import MEMORY
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.views import captions, pairs, parts
from ovdiag.views.alerts import alerts
from ovdiag.views.batching import wait_sentence
from ovdiag.views.commands import run_words
from ovdiag.views.comparisons import conclusion, method, outputs_sentence, particulars
from ovdiag.views.figures import duration, fps
from ovdiag.views.language import generation_sentences
from ovdiag.views.layers import layers_sentence, type_rows
from ovdiag.views.pipeline import limit_sentence
from ovdiag.views.run_changes import Change, Pair, against_baseline, pairs_with_baseline
from ovdiag.views.run_summary import run_lines, run_notes
from ovdiag.views.view import (
    FIGURES,
    BeforeAfter,
    Block,
    Code,
    Findings,
    Line,
    OverTime,
    Panel,
    Table,
    Text,
    View,
)

_MOST_RUNS, _LOG_LINES = 20, 25


def view(report: Report) -> View | None:
    if report.is_about_box or (report.runs and all(run.program for run in report.runs)):
        return None
    faults = [finding for finding in report.model_findings if finding.is_fault]
    run, headline = report.main_run, _headline(report)
    made = View(
        "Figures",
        headline,
        lines=parts.finding_lines(faults, None),
        blocks=_blocks(report, headline),
        command=run_words(report),
        rank=FIGURES,
    )
    if run is None:
        return made
    effects = [(name, text) for name, describe in pairs.EFFECTS.items() if (text := describe(run))]
    made = replace(
        made,
        subject=parts.model_line(run.settings, run),
        alerts=alerts(run),
        result=parts.figures_panel(run),
        action=parts.log_panel(run)
        or (Panel("What took effect", rows=effects) if effects else None),
        proof=_proof(report, run, is_a_change=False),
        lines=[*made.lines, *(Line(NOTE, note) for note in run_notes(run))],
    )
    if run.error:
        return made
    if report.own_comparisons:
        return _compared(report, made)
    pair = against_baseline(report)
    if pair is None or not pair.sentence:
        return replace(made, lines=[*_other_runs(report, run), *made.lines])
    title = f"From {pair.before_name} to {pairs.in_a_sentence(pair.after_name)}"
    return replace(
        pairs.with_pair(made, pair),
        result=BeforeAfter(title, pairs.with_memory(pair), "one run after the other"),
        proof=_proof(report, run, is_a_change=True),
        lines=[*_other_runs(report, pair.after), *made.lines],
    )


def _headline(report: Report) -> str:
    run = report.main_run
    if run is None:
        return "Nothing was measured."
    # Either side's failure ends a comparison.
    if errors := [each.error for each in (report.runs[-2:] if run.trial else [run]) if each.error]:
        return errors[0]
    if report.own_comparisons:
        return conclusion(report.own_comparisons[-1])
    if (pair := against_baseline(report)) and (said := pair.sentence):
        return said
    name, summary = captions.model_name(run.settings), run.summary
    if run.layers:
        return f"{name} on {run.settings.device}: {layers_sentence(run.layers)}"
    if not run.speed:
        return f"{name} was stopped before it reached a steady speed."
    if run.generation:
        return generation_sentences(name, run.generation, " + ".join(run.effective.devices))
    speed = f"{name} runs at {fps(summary.fps)} on {' + '.join(run.effective.devices)}"
    if wait := wait_sentence(run, run.settings.rate):
        return f"{speed}. {wait}"
    if run.pipeline:
        return f"{speed}. {limit_sentence(run)}".strip()
    return f"{speed}. One call takes {duration(summary.latency_ms.p50)}."


def _blocks(report: Report, headline: str) -> list[Block]:
    blocks: list[Block] = []
    if not report.diagnosis and not report.box:
        blocks.append(Findings(report.model_findings))
    for each in report.own_comparisons:
        if conclusion(each) != headline or report.diagnosis or report.watched:
            blocks.append(Text(conclusion(each), is_strong=True))
        blocks += [Text(particulars(each)), Text(method(each), is_detail=True)]
    if any(run.summary.first_inference_ms for run in report.stretches):
        blocks.append(OverTime(report.stretches))
    named = captions.named_runs(report)[-_MOST_RUNS:]
    for name, run in named:
        blocks.append(Table([(name, ""), *run_lines(run)] if len(named) > 1 else run_lines(run)))
        if run.log:
            blocks.append(Code("\n".join(run.log.splitlines()[-_LOG_LINES:]), "text"))
    for run in report.profiles:
        head = (captions.settings_caption(run.settings), "Layers", "Time", "Share")
        blocks.append(Table(type_rows(run.layers), head, is_detail=not run.trial))
    return blocks


def _proof(report: Report, run: Run, is_a_change: bool) -> Block | None:
    if run.layers:
        return Table(type_rows(run.layers), ("Type", "Layers", "Time", "Share"))
    lettered = [replace(each, letter=letter) for letter, each in report.lettered_runs.items()]
    if not any(each.speed for each in lettered):
        return None
    if is_a_change:
        return parts.before_and_after_over_time(lettered)
    return OverTime(lettered, (THROUGHPUT, LATENCY, MEMORY))


def _compared(report: Report, made: View) -> View:
    last = report.own_comparisons[-1]
    pair = Pair(report.runs[last.a], report.runs[last.b], last.a_name or "A", last.b_name or "B")
    changes = [
        Change(measure, estimate.a_value, estimate.b_value)
        for measure, estimate in zip(
            pair.before.goals, (last.throughput, last.latency), strict=True
        )
    ]
    made = pairs.with_pair(made, pair)
    assert made.action
    return replace(
        made,
        result=BeforeAfter(
            f"From {pair.before_name} to {pair.after_name}", changes, "timed alternately"
        ),
        action=replace(made.action, remark=outputs_sentence(last)),
    )


def _other_runs(report: Report, shown: Run) -> list[Line]:
    lines, with_baseline = [], pairs_with_baseline(report)
    for letter, run in report.lettered_runs.items():
        pair = with_baseline.get(letter)
        if run.error:
            lines.append(Line(FAILED, f"Run {letter} failed. {run.error}"))
        elif pair and pair.sentence and run is not shown:
            changed = ", ".join(pair.settings_changed) or "the same settings"
            lines.append(Line(NOTE, f"{pair.sentence[:-1]}: {changed}."))
    return lines
