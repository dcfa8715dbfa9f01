"""Runs from several reports as one table: what differs, and what it did to the figures."""

from dataclasses import replace
from functools import partial

from ovdiag.features.compare import differences
from ovdiag.features.compare.causes import fact_rows, with_causes
from ovdiag.records.metrics import CPU, METRICS
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.views import captions, figures, pairs
from ovdiag.views.commands import run_words
from ovdiag.views.comparisons import reading
from ovdiag.views.figures import printable
from ovdiag.views.run_changes import Pair
from ovdiag.views.view import ALONE, BeforeAfter, Table, View

_FIGURES = ("p99", "compile", "first-call", CPU, "peak-memory")
# The picture has room for the first of these, and the last.
_MOST_COLUMNS = 4


def view(report: Report) -> View | None:
    if not report.is_side_by_side or all(run.trace for run in report.runs):
        return None
    pair = first_and_last(report)
    metrics = [*dict.fromkeys(goal for run in report.runs for goal in run.goals), *_FIGURES]
    head = ["", *(printable(run.label) for run in report.runs)]
    rows = [[METRICS[metric].name, *_against_first(report, metric)] for metric in metrics]
    few_head, *few_rows = [[*row[:-1][:_MOST_COLUMNS], row[-1]] for row in (head, *rows)]
    title = f"From {pair.before_name} to {pair.after_name}"
    bars = [BeforeAfter(title, pairs.with_memory(pair), "")] if pair.changes else []
    differing, alike = fact_rows(report.runs)
    made = View(
        "Side by side",
        pair.sentence,
        result=next(iter(bars), None),
        proof=Table(few_rows, few_head),
        blocks=[*bars, Table([*rows, *differing], head), alike],
        command=run_words(report),
        rank=ALONE,
    )
    speedup = pair.changes[0].speedup if pair.changes else None
    return with_causes(pairs.with_pair(made, pair), report.runs[0], report.runs[-1], speedup)


def first_and_last(report: Report) -> Pair:
    first, last = report.runs[0], report.runs[-1]
    # Two boxes keep the same model in different folders.
    same_place = replace(last.settings, cache_dir=first.settings.cache_dir)
    if captions.model_name(first.settings) == captions.model_name(last.settings):
        same_place = replace(same_place, model=first.settings.model)
    last = replace(last, settings=same_place)
    if not differences.is_only_the_cache(first, last):
        # A cache would put the start-up first, and hide a change of speed.
        first, last = (replace(r, settings=replace(r.settings, cache=False)) for r in (first, last))
    return Pair(first, last, printable(first.label), printable(last.label))


def _against_first(report: Report, metric: str) -> list[str]:
    values = [METRICS[metric].of_run(run) for run in report.runs]
    first, show = values[0], partial(reading, metric=metric, digits=figures.TABLE_DIGITS)
    return [
        show(value) + (f" ({figures.change(value / first)})" if index and value and first else "")
        for index, value in enumerate(values)
    ]


def sides_to_compare(report: Report) -> tuple[Settings, Settings] | None:
    """Returns the settings that try the likeliest cause on one box, if there are any."""
    if not report.is_side_by_side or any(run.program for run in report.runs):
        return None
    first, last, changes = report.runs[0], report.runs[-1], first_and_last(report).changes
    found = differences.between(first, last, changes[0].speedup if changes else None)
    return differences.sides_to_try(first, last, found[0]) if found else None
