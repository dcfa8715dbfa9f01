"""What the card of a program's run says."""

from ovdiag.features.program import compared
from ovdiag.features.program.words import compiled_line, program_failure
from ovdiag.features.run.card_words import CardText
from ovdiag.records.comparison import THROUGHPUT, TOKENS
from ovdiag.records.report import Report
from ovdiag.records.trace import Trace
from ovdiag.settings.changes import OFF, is_about_cache
from ovdiag.views import figures
from ovdiag.views.comparisons import speed_change


def card_text(report: Report, letter: str, open_model: str | None = None) -> CardText:
    """Sets the run against the one before it."""
    runs = report.lettered_runs
    run, earlier = runs[letter], list(runs.values())[: list(runs).index(letter)]
    trace = run.trace or Trace()
    before = next(
        (each for each in reversed(earlier) if each.trace and each.trace.main_model), None
    )
    changes = compared.changes_between(before, run) if before and trace.main_model else []
    lines = [change.text for change in changes]
    if before and changes and changes[0].metric in (THROUGHPUT, TOKENS) and changes[0].speedup:
        lines[0] = figures.capital(f"{speed_change(changes[0].speedup)} than {before.letter}")
    if not changes and trace.start_up_s:
        lines = [f"Start-up {figures.duration(1000 * trace.start_up_s)}"]
    has_cache = any(is_about_cache(key) and value != OFF for key, value in trace.changes.items())
    if has_cache and any(m.properties.get("LOADED_FROM_CACHE") == "NO" for m in trace.models):
        start_up = figures.duration(trace.start_up_s and 1000 * trace.start_up_s)
        lines = [f"Start-up {start_up}, not yet cached", "Start again to use the cache."]
    speed = f"{figures.number(trace.calls_per_s)} calls/s" if trace.main_model else "no figures"
    if trace.generation:
        speed = figures.tokens_per_s(trace.generation.tokens_per_s, figures.TABLE_DIGITS)
    trouble = compared.trouble(trace, report.machine) or (
        trace.has_failed and program_failure(trace)
    )
    compiled = compiled_line(trace.models[0]) + "." if trace.models else ""
    return CardText(
        f"{letter}  {figures.table_fps(trace.fps) if trace.fps else speed}",
        compared.label_of(run),
        (trouble,) if trouble else tuple(lines),
        False,
        figures.sentences(trouble or compiled, compared.ONE_AFTER_THE_OTHER if changes else ""),
    )
