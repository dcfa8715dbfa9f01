"""What a report is about, as a list of sections. The first one leads."""

from dataclasses import replace

from ovdiag.features.capacity import words as cameras
from ovdiag.features.compare.side_by_side import CAVEAT, side_by_side
from ovdiag.features.matrix import view as matrix
from ovdiag.features.optimize import words as faster
from ovdiag.features.program.process_words import program_verdict
from ovdiag.features.program.words import (
    MODEL_COLUMNS,
    ending,
    frame_chart,
    model_lines,
    model_rows,
    speed_sentence,
    trace_alerts,
)
from ovdiag.records.finding import CONFIRMATION
from ovdiag.records.report import Report
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.views.batching import wait_sentence
from ovdiag.views.blocks import Block, Code, Findings, Section, Table, Text
from ovdiag.views.captions import model_name, named_runs, settings_caption
from ovdiag.views.commands import compare_words, flags, model_word
from ovdiag.views.comparisons import conclusion, method, particulars
from ovdiag.views.figures import duration, fps, printable, table_duration
from ovdiag.views.fix_code import key_lines
from ovdiag.views.inventory import box_verdict, chain_rows, inventory
from ovdiag.views.layers import layers_sentence, type_rows
from ovdiag.views.pipeline import limit_sentence
from ovdiag.views.run_changes import against_baseline, since_diagnosis
from ovdiag.views.run_summary import run_lines

SIDE_BY_SIDE, DIAGNOSIS, PROGRAM = "Side by side", "Diagnosis", "Program"
MATRIX, RUNS, BOX = "Matrix", "Figures", "This box"
FASTER, CAMERAS = "Faster", "Cameras"
_MOST_RUNS = 20
_LOG_LINES = 25


def sections(report: Report) -> list[Section]:
    lead, *rest = _sections(report)
    if failure := _failure_beyond(report, lead.headline):
        lead = replace(lead, blocks=[Text(failure, is_strong=True), *lead.blocks])
    return [lead, *rest]


def untold_failure(report: Report) -> str:
    """Returns why the job ended early, unless the headline says that."""
    return _failure_beyond(report, _sections(report)[0].headline) if report.failure else ""


def _failure_beyond(report: Report, headline: str) -> str:
    is_told = not report.failure or report.failure.lower() in headline.lower()
    return "" if is_told else printable(report.failure or "")


def _sections(report: Report) -> list[Section]:
    if report.is_side_by_side:
        return [_side_by_side(report)]
    if asked := report.optimization:
        return [
            Section(FASTER, faster.verdict(report), faster.blocks(report), faster.command(asked))
        ]
    if counted := report.capacity:
        return [
            Section(
                CAMERAS, cameras.verdict(report), cameras.blocks(report), cameras.command(counted)
            )
        ]
    # A new kind of report adds its function here.
    makers = (_diagnosis, _program, _matrix, _runs, _box)
    found = [section for make in makers if (section := make(report))]
    if report.is_about_program:
        return sorted(found, key=lambda section: section.title != PROGRAM)
    # Live runs are the subject of a window's report, and a matrix only came along.
    return sorted(found, key=lambda section: section.title == MATRIX and not report.is_about_matrix)


def headline(report: Report) -> str:
    return printable(sections(report)[0].headline)


def _model_findings(report: Report) -> Findings:
    return Findings(report.model_findings)


def _side_by_side(report: Report) -> Section:
    sides = side_by_side(report)
    table = Table([*sides.figures, *sides.differing], ["", *sides.names])
    return Section(
        SIDE_BY_SIDE, sides.headline, [table, Text(CAVEAT), Text(sides.alike)], _run_words(report)
    )


def _diagnosis(report: Report) -> Section | None:
    if not (diagnosis := report.diagnosis):
        return None
    blocks: list[Block] = [
        Text(diagnosis.detail),
        Text(since_diagnosis(report), is_strong=True),
        _model_findings(report),
    ]
    if fix := diagnosis.advice:
        blocks += [
            Code(fix.python, "python", True, "\n".join(key_lines(fix, diagnosis.settings))),
            Code(fix.benchmark_app, "sh", True),
        ]
    words = ["diagnose", model_word(diagnosis.settings), *flags(diagnosis.settings)]
    if not diagnosis.complete:
        asked = (each.check for each in diagnosis.evidence if each.check != CONFIRMATION)
        words.append(f"--only={','.join(asked)}")
    verdict = diagnosis.verdict or "Nothing was measured."
    return Section(DIAGNOSIS, verdict, blocks, [*words, "--goal", diagnosis.goal])


def _program(report: Report) -> Section | None:
    if not report.watched:
        return None
    findings, trace = report.program_findings, report.trace
    verdict = program_verdict(report.watched, findings, trace)
    if trace is None:
        return Section(PROGRAM, verdict, [Findings(findings)], ["watch", "PID"])
    blocks: list[Block] = [
        Text(speed_sentence(trace)),
        Text(" ".join(trace_alerts(report)), is_strong=True),
        Findings(findings),
    ]
    if trace.models:
        blocks += [Table(model_rows(trace), MODEL_COLUMNS), Table(model_lines(trace))]
    if chart := frame_chart(trace):
        blocks.append(
            Table([(p.label, table_duration(p.y)) for p in chart.points], (chart.title, ""))
        )
    if report.diagnosis:
        blocks.append(Text(f"The model alone: {report.diagnosis.verdict}", is_strong=True))
    words = ["trace", *["--diagnose"] * bool(report.diagnosis), "--", "YOUR_COMMAND"]
    return Section(PROGRAM, verdict, [*blocks, Text(ending(trace), is_detail=True)], words)


def _matrix(report: Report) -> Section | None:
    if not report.matrix:
        return None
    blocks: list[Block] = [
        Table(matrix.rows(report.matrix), matrix.COLUMNS),
        *map(Text, matrix.failures(report.matrix)),
    ]
    asked = [run.settings for run in report.runs if run.trial]
    devices = " ".join(dict.fromkeys(filter(None, (safe_to_repeat(s)[0].device for s in asked))))
    shared = flags(replace(asked[-1], device=None)) if asked else []
    words = ["matrix", *dict.fromkeys(map(model_word, asked)), *shared, f"--devices={devices}"]
    return Section(MATRIX, matrix.matrix_verdict(report.matrix), blocks, words)


def _runs(report: Report) -> Section | None:
    if report.is_about_box:
        return None
    blocks: list[Block] = []
    if not report.diagnosis and not report.box:
        blocks.append(_model_findings(report))
    title = _runs_headline(report)
    for each in report.own_comparisons:
        if conclusion(each) != title or report.diagnosis or report.watched:
            blocks.append(Text(conclusion(each), is_strong=True))
        blocks += [Text(particulars(each)), Text(method(each), is_detail=True)]
    named = named_runs(report)[-_MOST_RUNS:]
    for name, run in named:
        blocks.append(Table([(name, ""), *run_lines(run)] if len(named) > 1 else run_lines(run)))
        if run.log:
            blocks.append(
                Code("\n".join(run.log.splitlines()[-_LOG_LINES:]), "text", is_detail=True)
            )
    for run in (run for run in report.runs if run.layers):
        head = (settings_caption(run.settings), "Layers", "Time", "Share")
        blocks.append(Table(type_rows(run.layers), head))
    return Section(RUNS, title, blocks, _run_words(report))


def _runs_headline(report: Report) -> str:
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
    name, summary = model_name(run.settings), run.summary
    if run.layers:
        return f"{name} on {run.settings.device}: {layers_sentence(run.layers)}"
    if not summary.fps:
        return f"{name} was stopped before it reached a steady speed."
    speed = f"{name} runs at {fps(summary.fps)} on {' + '.join(run.effective.devices)}"
    if wait := wait_sentence(run, run.settings.rate):
        return f"{speed}. {wait}"
    if run.pipeline:
        return f"{speed}. {limit_sentence(run)}".strip()
    return f"{speed}. One call takes {duration(summary.latency_ms.p50)}."


def _run_words(report: Report) -> list[str]:
    if report.own_comparisons:
        last = report.own_comparisons[-1]
        return compare_words(report.runs[last.a].settings, report.runs[last.b].settings)
    settings = report.main_settings
    return ["run", model_word(settings), *flags(settings)] if settings else []


def _box(report: Report) -> Section | None:
    if report.box is None:
        return None
    blocks: list[Block] = [] if report.diagnosis else [_model_findings(report)]
    if report.is_about_box:
        blocks = [Table(chain_rows(report)), *blocks, Table(inventory(report))]
    return Section(BOX, box_verdict(report), blocks, ["doctor"])
