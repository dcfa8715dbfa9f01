"""What a live run's card says."""

from dataclasses import dataclass

from ovdiag.records.comparison import FASTER, SAME, SLOWER
from ovdiag.records.metrics import METRICS
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.views import figures, tips
from ovdiag.views.alerts import steadiness_alerts
from ovdiag.views.captions import AS_DIAGNOSED, model_name
from ovdiag.views.comparisons import speed_change, speed_of
from ovdiag.views.run_changes import change_lines, telling_changes
from ovdiag.views.run_summary import effective_line


@dataclass(frozen=True)
class CardText:
    title: str
    # Of the settings, from the run before.
    change: str
    lines: tuple[str, ...]
    # It was disturbed, or its speed swung.
    is_shaky: bool
    tip: str


def card_text(report: Report, letter: str, open_model: str | None = None) -> CardText:
    runs = report.lettered_runs
    run, earlier = runs[letter], list(runs)[: list(runs).index(letter)]
    alike = (name for name in reversed(earlier) if runs[name].settings.model == run.settings.model)
    before = next((name for name in alike if runs[name].speed), None)
    # A diagnosis's start was not reached by a change from the run before.
    before = None if run.label == AS_DIAGNOSED else before
    figure = speed_of(run, figures.TABLE_DIGITS)
    if not run.speed:
        figure = "failed" if run.error else "no figures"
    change, name = run.label, model_name(run.settings)
    models = {open_model or run.settings.model, *(each.settings.model for each in runs.values())}
    if len(models) > 1 and name not in change:
        change = f"{name}: {change}"
    lines = change_lines(runs[before], run, before) if before and run.speed else []
    if before and lines and (confirmed := _confirmed(report, before, letter)):
        lines = [confirmed, *lines[1:]]
    elif before and lines and (_is_shaky(run) or _is_shaky(runs[before])):
        lines[0] = f"Unsure: {lines[0]}"
    return CardText(
        f"{letter}  {figure}",
        ("Baseline: " if run is report.baseline_of(run.settings.model) else "") + change,
        tuple(lines or _own_lines(run)),
        _is_shaky(run),
        figures.sentences(
            run.error or effective_line(run) + ".", (tips.UNCONFIRMED if lines else "")
        ),
    )


def _is_shaky(run: Run) -> bool:
    return bool(steadiness_alerts(run, is_running=False))


def _own_lines(run: Run) -> list[str]:
    if not run.speed:
        return [run.error] if run.error else []
    summary, wait = run.summary, METRICS[run.goals[1]]
    return [
        f"{wait.name} {figures.duration(wait.of_run(run))}",
        f"Start-up {figures.duration(summary.start_ms)}",
    ]


def _confirmed(report: Report, before: str, letter: str) -> str:
    """Words a comparison of the two runs. It says nothing of a cache or a camera's pace."""
    runs = report.lettered_runs
    compared = [c for c in report.comparisons if (c.a_name, c.b_name) == (before, letter)]
    leads = telling_changes(runs[before], runs[letter])[0].metric
    if not compared or leads != runs[letter].goals[0]:
        return ""
    estimate = compared[-1].throughput
    if estimate.verdict in (FASTER, SLOWER) and estimate.speedup:
        return f"Confirmed: {speed_change(estimate.speedup)} than {before}"
    return (
        f"Confirmed: the same as {before}"
        if estimate.verdict == SAME
        else f"No clear change from {before}"
    )
