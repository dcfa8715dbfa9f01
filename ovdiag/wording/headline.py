"""A whole report in one sentence."""

from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.wording import captions
from ovdiag.wording.comparisons import conclusion
from ovdiag.wording.figures import duration, fps, printable
from ovdiag.wording.inventory import box_verdict
from ovdiag.wording.matrix import matrix_verdict
from ovdiag.wording.pipeline import limit_sentence
from ovdiag.wording.program import program_verdict
from ovdiag.wording.side_by_side import side_by_side


def headline(report: Report) -> str:
    run = report.main_run
    if report.is_side_by_side:
        return side_by_side(report).headline
    if report.diagnosis and report.diagnosis.verdict:
        return printable(report.diagnosis.verdict)
    if report.watched:
        return program_verdict(report.watched, report.program_findings)
    if report.is_about_matrix:
        return matrix_verdict(report.matrix)
    if report.is_about_box:
        return box_verdict(report)
    if run is None:
        return "Nothing was measured."
    return _of_run(report, run)


def _of_run(report: Report, run: Run) -> str:
    if run.error:
        return printable(run.error)
    if report.comparisons:
        return conclusion(report.comparisons[-1])
    name, summary = captions.model_name(run.settings), run.summary
    if not summary.fps:
        return f"{name} was stopped before it reached a steady speed."
    where = printable(" + ".join(run.effective.devices))
    if run.pipeline:
        return f"{name} runs at {fps(summary.fps)} on {where}. {limit_sentence(run)}".strip()
    latency = duration(summary.latency_ms.p50)
    return f"{name} runs at {fps(summary.fps)} on {where}, in {latency} a call."


def date(report: Report) -> str:
    return printable(report.created[:16].replace("T", " ")) + " UTC" * report.created.endswith(
        "+00:00"
    )
