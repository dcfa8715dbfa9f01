"""Two traces of a program, set against each other: saved ones, or its runs in the window."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from ovdiag.features.compare.causes import fact_rows, with_causes
from ovdiag.features.program import try_words, words
from ovdiag.features.program.frame import OWN_CODE, WAITING, model_shares
from ovdiag.features.program.process_words import program_name
from ovdiag.features.program.rules.effects import ignored_sentence
from ovdiag.features.program.rules.traced import Traced
from ovdiag.records.comparison import FIRST_TOKEN, LANGUAGE_GOALS, LATENCY, THROUGHPUT, TOKENS
from ovdiag.records.language import Generation
from ovdiag.records.machine import Machine
from ovdiag.records.metrics import CPU, MEMORY, METRICS, START_UP
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.thresholds import WORTHWHILE_SPEEDUP
from ovdiag.records.trace import Trace
from ovdiag.settings.changes import is_about_cache
from ovdiag.views import figures
from ovdiag.views.comparisons import arrow, both_readings, reading, speed_change
from ovdiag.views.figures import DASH, printable, sentences, table_duration
from ovdiag.views.run_changes import Change
from ovdiag.views.view import ALONE, BeforeAfter, OverTime, Panel, Table, Text, View

AS_IT_IS = "As it is"
ONE_AFTER_THE_OTHER = "The two ran one after the other, so a small difference may be the box's."
# Below this a part of the frame has not moved.
_LEAST_MOVED_SHARE = 0.03
_FIGURES = (THROUGHPUT, LATENCY, START_UP, CPU, MEMORY)


def _trace(run: Run) -> Trace:
    return run.trace or Trace()


def figure_of(run: Run, metric: str) -> float | None:
    """Its latency is the time of inference in a frame, or of the busiest model's call."""
    trace = _trace(run)
    steady = [s for s in run.samples if s.t_s - s.span_s >= (trace.steady_from_s or 0)]
    steady_s = sum(sample.span_s for sample in steady)
    calls_ms = [(m.latency_ms or 0) * (m.calls_per_frame or 0) for m in trace.models]
    text = trace.generation or Generation()
    call_ms = trace.main_model.latency_ms if trace.main_model and not trace.generation else None
    return {
        TOKENS: text.tokens_per_s,
        FIRST_TOKEN: text.first_token_ms,
        THROUGHPUT: trace.fps,
        LATENCY: sum(calls_ms) or call_ms,
        START_UP: trace.start_up_s and 1000 * trace.start_up_s,
        CPU: sum((s.cpu_cores or 0) * s.span_s for s in steady) / steady_s if steady_s else None,
        MEMORY: run.summary.rss_peak_bytes,
    }[metric]


def changes_between(before: Run, after: Run) -> list[Change]:
    """Returns them with the main one first. Fps says nothing of a cache, or of a camera's pace."""
    changed = {key for key, _ in _trace(before).changes.items() ^ _trace(after).changes.items()}
    # A second start with a cache is the first to use it.
    changed = changed or set(filter(is_about_cache, _trace(after).changes))
    is_paced = all(
        run.program and Traced(_trace(run), run.program, Machine()).is_paced
        for run in (before, after)
    )
    rates = [_trace(run).calls_per_s for run in (before, after)]
    has_same_pace = is_paced and max(rates) <= WORTHWHILE_SPEEDUP * min(rates)
    order = [LATENCY, CPU] if has_same_pace else [THROUGHPUT, LATENCY]
    order = [*LANGUAGE_GOALS] if _trace(after).generation else order
    order = [START_UP] if changed and all(map(is_about_cache, changed)) else order
    every = (
        Change(metric, figure_of(before, metric), figure_of(after, metric))
        for metric in dict.fromkeys([*order, *_FIGURES])
    )
    return [change for change in every if change.speedup]


def change_sentence(before: Run, after: Run, before_name: str, after_name: str) -> str:
    """Empty unless both have been timed."""
    lead = next(iter(changes_between(before, after)), None)
    rates = [_trace(run).calls_per_s for run in (before, after)]
    if not (lead and lead.speedup and all(rates)):
        return ""
    if lead.metric == START_UP:
        return (
            f"{after_name} starts in {lead.readings[1]}, and {before_name} in {lead.readings[0]}."
        )
    if lead.metric not in LANGUAGE_GOALS and not (_trace(before).fps and _trace(after).fps):
        was, now = both_readings(rates[0], rates[1], figures.number)
        return f"{after_name} makes {now} calls a second, and {before_name} {was}."
    verb = "is" if lead.metric in (THROUGHPUT, TOKENS) else "answers"
    how = f"{speed_change(lead.speedup)} than {before_name} ({arrow(*lead.readings)})"
    return f"{after_name} {verb} {how}."


def label_of(run: Run) -> str:
    changes = _trace(run).changes
    return f"With {try_words.changes_phrase(changes)}" if changes else AS_IT_IS


def labelled(runs: Sequence[Run]) -> list[Run]:
    """Names the runs for the charts. A single one needs no name."""
    if len(runs) == 1 and not _trace(runs[0]).changes:
        return [replace(runs[0], letter="")]
    return [replace(run, label=label_of(run)) for run in runs]


def trouble(trace: Trace, machine: Machine) -> str:
    """Says why this start does not have its change, if it does not."""
    if trace.failed_changes:
        return words.failed_change_sentence(trace.failed_changes[0], machine)
    # The first start with a cache only fills it.
    own = {key: value for key, value in trace.changes.items() if not is_about_cache(key)}
    said = ignored_sentence(own, trace.models) if trace.main_model else ""
    return said and f"The change had no effect. {said}"


def _parts_ms(trace: Trace) -> dict[str, float]:
    """Returns the parts of its frame. A line is named by its function, since edits move lines."""
    if trace.inside_share is None or not trace.fps:
        return {}
    shares = defaultdict[str, float](float)
    by_model = model_shares(trace)
    for name, share in by_model.items():
        shares[f"{words.INFERENCE}, {name}" if len(by_model) > 1 else words.INFERENCE] = share
    shares["Loading and making requests"] = trace.steps_share
    if trace.work_share is None:
        shares["Outside OpenVINO"] = trace.outside_share
    else:
        shares |= {OWN_CODE: trace.work_share, WAITING: trace.waiting_share}
    for spot in trace.hot_spots if not trace.hot_spots_note else ():
        shares["  in " + printable(re.sub(r":\d+", "", spot.where))] += spot.share
    return {name: share * trace.frame_ms for name, share in shares.items()}


def _frame_rows(runs: Sequence[Run]) -> list[list[str]]:
    parts = [_parts_ms(_trace(run)) for run in runs]
    wholes = [_trace(run).frame_ms if _trace(run).fps else None for run in runs]
    least_ms = 0.01 * max(filter(None, wholes), default=0)
    names = dict.fromkeys(name for each in parts for name, ms in each.items() if ms >= least_ms)
    rows = [("One frame", wholes), *((name, [each.get(name) for each in parts]) for name in names)]
    return [
        [name, *map(table_duration, times), _moved(times[0], times[-1])]
        for name, times in rows
        if any(times)
    ]


def _moved(before_ms: float | None, after_ms: float | None) -> str:
    if before_ms is None or after_ms is None:
        return DASH
    return f"{'+' if after_ms >= before_ms else '−'}{figures.duration(abs(after_ms - before_ms))}"


def _largest_move(before: Trace, after: Trace) -> str:
    was, now = _parts_ms(before), _parts_ms(after)
    both = [name for name in was if name in now and not name.startswith(" ")]
    name = max(both, key=lambda each: abs(now[each] - was[each]), default="")
    if not name or abs(now[name] - was[name]) < _LEAST_MOVED_SHARE * before.frame_ms:
        return ""
    figure = arrow(*both_readings(was[name], now[name], figures.duration))
    return f"The largest change in its frame is in {name[0].lower()}{name[1:]}: {figure}."


def _models(describe: Callable[..., str]) -> Callable[[Run], str]:
    return lambda run: "; ".join(describe(m) for m in _trace(run).models if m.is_notable)


_FACTS: dict[str, Callable[[Run], object]] = {
    "Program": lambda run: run.program and (run.program.script or run.program.name),
    "Models": _models(words.name_of),
    "Compiled": _models(lambda model: words.compiled_line(replace(model, compile_ms=None))),
    "Inputs": _models(words.inputs_line),
    "Tried": lambda run: try_words.changes_phrase(_trace(run).changes),
}


def view(report: Report) -> View:
    """Takes traces that stand side by side."""
    runs, first, last = report.runs, report.runs[0], report.runs[-1]
    names = [printable(run.label) for run in runs]
    facts = [
        [name, *(printable(str(say(run) or DASH)) for run in runs)] for name, say in _FACTS.items()
    ]
    differing = [row for row in facts if len(set(row[1:])) > 1]
    alike = [f"{row[0]}: {row[1]}" for row in facts if row not in differing and row[1] != DASH]
    of_the_box, alike_there = fact_rows(runs)
    changes = changes_between(first, last)
    measured = [
        [METRICS[metric].name, *(reading(figure_of(run, metric), metric, 3) for run in runs)]
        for metric in (*LANGUAGE_GOALS, *_FIGURES)
        if any(figure_of(run, metric) for run in runs)
    ]
    bars = BeforeAfter(f"From {names[0]} to {names[-1]}", changes[:3], "") if changes else None
    frame = Table(_frame_rows(runs), ["", *names, "Change"])
    assert last.program
    made = View(
        "Side by side",
        change_sentence(first, last, names[0], names[-1]) or "Not both programs were timed.",
        subheading=_largest_move(_trace(first), _trace(last)),
        subject=program_name(last.program),
        result=bars,
        proof=frame if frame.rows else Table(measured, ["", *names]),
        blocks=[
            *filter(None, [bars]),
            frame,
            Table([*measured, *differing, *of_the_box], ["", *names]),
            Text(f"Alike in the program: {' · '.join(alike)}." if alike else ""),
            alike_there,
        ],
        command=["trace", "--", "YOUR_COMMAND"],
        rank=ALONE,
    )
    return with_causes(made, first, last, changes[0].speedup if changes else None)


def with_earlier_runs(made: View, runs: Sequence[Run]) -> View:
    """Sets a program's latest run against its first."""
    first, last = runs[0], runs[-1]
    said = change_sentence(first, last, f"run {first.letter}", f"Run {last.letter}")
    if not said:
        return made
    bars = BeforeAfter(
        f"From run {first.letter} to run {last.letter}",
        changes_between(first, last)[:3],
        "one run after the other",
    )
    rows = [(f"Run {run.letter}", label_of(run)) for run in (first, last)]
    return replace(
        made,
        headline=said,
        subheading=sentences(
            f"It has {try_words.changes_phrase(_trace(last).changes)}.",
            _largest_move(_trace(first), _trace(last)),
        ),
        result=bars,
        action=Panel("What changed", rows=rows, remark="The answers were not compared."),
        proof=OverTime(labelled(runs), (THROUGHPUT, LATENCY), last.trace),
        blocks=[bars, *made.blocks],
    )
