"""Changes that were tried in a program, in words."""

from ovdiag.features.program.rules import gains
from ovdiag.features.program.rules.effects import ignored_sentence
from ovdiag.records.agreement import BOXES
from ovdiag.records.comparison import (
    FASTER,
    FIRST_TOKEN,
    LANGUAGE_GOALS,
    LATENCY,
    SLOWER,
    THROUGHPUT,
    TOKENS,
    Estimate,
)
from ovdiag.records.metrics import CPU, MEMORY, METRICS, START_UP, WHOLE_RUN
from ovdiag.records.trace import Trace
from ovdiag.records.tries import Answers, Try
from ovdiag.settings import Settings
from ovdiag.settings import changes as keys
from ovdiag.settings.changes import Changes
from ovdiag.views import figures
from ovdiag.views.answers import answers_phrase, why_unproven
from ovdiag.views.captions import model_name
from ovdiag.views.comparisons import arrow, both_readings, from_to, speed_change, times
from ovdiag.views.figures import DASH, count, listed, printable, sentences
from ovdiag.views.view import Table

_VERBS = {
    THROUGHPUT: "it runs",
    WHOLE_RUN: "the whole run is",
    LATENCY: "it answers",
    START_UP: "it starts",
    TOKENS: "it writes",
    FIRST_TOKEN: "its first token comes",
}


def _change_phrase(setting: str, value: str) -> str:
    if setting.startswith((keys.PROPERTY, keys.VARIABLE)):
        return f"{setting.partition('.')[2]}={value}"
    if value == keys.DEFAULT:
        return f"the default {setting}"
    if setting in (keys.STREAMS, keys.THREADS):
        return f"{value} {setting.removesuffix('s') if value == '1' else setting}"
    return {
        keys.DEVICE: value if value.startswith("AUTO") else f"the {value}",
        keys.HINT: f"the {value.replace('_', ' ')} hint",
        keys.PRECISION: "INT8" if value == keys.INT8 else value,
        keys.CACHE: "no model cache" if value == keys.OFF else "a model cache",
        keys.CACHE_DIR: "a model cache",
        keys.SHAPE: f"the input shape {value}",
        keys.WEIGHTS: f"{value} weights",
        keys.MODEL: model_name(Settings(value)),
    }.get(setting, f"{setting}={value}")


def changes_phrase(changes: Changes) -> str:
    """Returns such as "the GPU for detector.xml and a model cache"."""
    by_model: dict[str, list[str]] = {}
    for key, value in changes.items():
        model, setting = keys.split_key(key)
        by_model.setdefault(model, []).append(_change_phrase(setting, value))
    parts = [
        listed(phrases) + (f" for {model_name(Settings(model))}" if model else "")
        for model, phrases in sorted(by_model.items(), key=lambda pair: not pair[0])
    ]
    return printable(", and ".join(parts))


def _figure(metric: str, found: Estimate, trace: Trace) -> str:
    """Returns such as "27 → 38 fps"."""
    if metric == THROUGHPUT and not trace.fps:
        before, after = both_readings(found.a_value, found.b_value, figures.number)
        return f"{before} → {after} calls a second"
    if metric == CPU:
        return arrow(*(f"{figures.number(v, 2)} cores" for v in (found.a_value, found.b_value)))
    return from_to(found.a_value, found.b_value, metric)


def gain_phrase(tried: Try, trace: Trace, metric: str | None = None) -> str:
    """Returns such as "it runs 40% faster (27 → 38 fps)"."""
    metric = metric or tried.goal
    found = tried.figures.get(metric, Estimate())
    speedup, figure = found.speedup or 1, _figure(metric, found, trace)
    if metric == CPU:
        how = "less" if speedup > 1 else "more"
        return f"it uses {figures.percent(abs(1 - 1 / speedup))} {how} CPU time ({figure})"
    return f"{_VERBS.get(metric, 'it is')} {speed_change(speedup)} ({figure})"


def _is_a_price(metric: str, tried: Try) -> bool:
    found = tried.figures.get(metric, Estimate())
    is_loss = found.verdict == SLOWER and gains.is_notable(metric, found)
    return is_loss and tried.goal in LANGUAGE_GOALS and gains.helps(tried)


def result_sentence(tried: Try, trace: Trace) -> str:
    change = changes_phrase(tried.changes)
    if tried.failure:
        return f"Trying {change} failed."
    if tried.took_effect is False:
        return f"Trying {change} had no effect."
    if gains.is_cut_short(tried):
        return f"The test of {change} has had only {count(tried.pairs, 'pair')} of starts."
    if gains.helps(tried) or tried.verdict == SLOWER:
        starts = tried.figures.get(START_UP, Estimate())
        has_both = tried.goal != START_UP and any(map(keys.is_about_cache, tried.changes))
        also = gain_phrase(tried, trace, START_UP)
        also = f", and {also}" if has_both and gains.is_felt_gain(START_UP, starts) else ""
        losses = (m for m in (WHOLE_RUN, FIRST_TOKEN) if _is_a_price(m, tried))
        prices = (f"But {gain_phrase(tried, trace, metric)}." for metric in losses)
        return sentences(f"With {change}, {gain_phrase(tried, trace)}{also}.", *prices)
    if tried.goal == START_UP and tried.verdict == FASTER:
        saved_ms = (tried.estimate.a_value or 0) - (tried.estimate.b_value or 0)
        return f"With {change}, it starts only {figures.duration(saved_ms)} sooner."
    if gains.is_ruled_out(tried):
        return f"Using {change} does not help the program."
    return f"With {change}, no gain could be shown."


def figures_sentence(tried: Try, trace: Trace) -> str:
    """Gives each figure that has moved, or says why there are none."""
    if tried.failure or tried.took_effect is False:
        return printable(tried.failure or ignored_sentence(tried.changes, tried.models))
    is_in_title = (gains.helps(tried) or tried.verdict == SLOWER) and not gains.is_cut_short(tried)
    return sentences(
        *(
            f"{_name(metric, trace)} {_figure(metric, found, trace)}."
            for metric, found in tried.figures.items()
            if (not is_in_title if metric == tried.goal else gains.is_notable(metric, found))
        )
    )


def _name(metric: str, trace: Trace) -> str:
    return "Inference in a frame" if metric == LATENCY and trace.fps else METRICS[metric].name


def _figure_rows(tried: Try, trace: Trace) -> list[tuple[str, str, str]]:
    """Returns each figure's name, its change, and the interval of its new value."""
    rows = []
    for metric in (TOKENS, FIRST_TOKEN, WHOLE_RUN, THROUGHPUT, LATENCY, START_UP, CPU, MEMORY):
        found = tried.figures.get(metric, Estimate())
        if not (found.a_value and found.b_value):
            continue
        bounds = [METRICS[metric].sped_up(found.a_value, x) for x in (found.low, found.high) if x]
        rows.append(
            _row(_name(metric, trace), metric, [found.a_value, found.b_value, *bounds], trace)
        )
        if metric == THROUGHPUT and trace.fps:
            times_ms = [1000 / each for each in (found.a_value, found.b_value, *bounds)]
            rows.append(_row("Frame time", LATENCY, times_ms, trace))
    return rows


def _row(name: str, metric: str, values: list[float], trace: Trace) -> tuple[str, str, str]:
    """Takes the value before, the value after, and its bounds if it has any."""
    change, bounds = (
        _figure(metric, Estimate(a_value=pair[0], b_value=pair[1]), trace) if pair else DASH
        for pair in (values[:2], sorted(values[2:]))
    )
    return name, change, bounds.replace("→", "to")


def _interval(found: Estimate) -> str:
    return f"{times(found.low)} to {times(found.high)}" if found.low and found.high else DASH


def _of_answers(each: Answers, has_others: bool) -> str:
    who = model_name(Settings(each.model)) if has_others else "It"
    if each.are_mended:
        return f"{who} now gives the outputs of the CPU at f32. Before, it did not."
    if each.difference is None and each.agreement is None:
        return f"The outputs{f' of {who}' * has_others} could not be compared."
    doubt = why_unproven(each.agreement) if each.agreement and not each.are_kept else ""
    is_empty = each.agreement and not each.agreement.of and each.difference is not None
    outputs = f"{who} {answers_phrase(None, each.difference)}." if is_empty else ""
    falls_short = each.agreement and each.agreement.falls_short and each.agreement.kind == BOXES
    doubt = doubt or ("At most 5% may be lost, or added." if falls_short else "")
    return sentences(outputs, f"{who} {answers_phrase(each.agreement, each.difference)}.", doubt)


def answers_sentence(tried: Try, trace: Trace) -> str:
    if all(each.is_same for each in tried.answers):
        return "It gives the same outputs." if tried.answers else ""
    shown = (each for each in tried.answers if not each.is_same)
    return sentences(*(_of_answers(each, len(trace.working_models) > 1) for each in shown))


def method_sentence(tried: Try) -> str:
    if tried.speedup is None:
        return ""
    return sentences(
        f"The program was started with and without it, in {count(tried.pairs, 'pair')}.",
        f"The speed-up is {times(tried.speedup)}.",
        f"The 95% interval is {_interval(tried.estimate)}." if tried.low else "",
        "OpenVINO does not tell whether it took effect." if tried.took_effect is None else "",
    )


def _cell(tried: Try) -> str:
    if tried.failure or tried.took_effect is False:
        return "failed" if tried.failure else "no effect"
    if tried.speedup is None:
        return "not timed"
    goal = METRICS[tried.goal].name.lower() if tried.goal in METRICS else tried.goal
    name = "" if tried.goal in (THROUGHPUT, TOKENS) else f", {goal}"
    return f"{times(tried.speedup)} ({_interval(tried.estimate)}){name}"


def tables(trace: Trace) -> list[Table]:
    """Returns the figures of the try that leads, and then every try."""
    lead = gains.lead_try(trace)
    rows = _figure_rows(lead, trace) if lead and not lead.failure else []
    every = Table(rows, ("In your program", "Before and after", "After, with 95% confidence"))
    return [table for table in (every, _tries_table(trace)) if table.rows]


def _tries_table(trace: Trace) -> Table:
    head = ("Tried in the program", "Gain, with its interval", "Pairs", "Model alone", "Answers")
    rows = [
        (
            f"With {changes_phrase(each.changes)}",
            _cell(each),
            str(each.pairs),
            times(each.alone_speedup),
            _answers_cell(each),
        )
        for each in trace.tries
    ]
    best = [i for i, each in enumerate(trace.tries) if each.is_final and gains.is_advisable(each)]
    return Table(rows, head, best=best)


def _answers_cell(tried: Try) -> str:
    if tried.agreement and tried.agreement.share is not None:
        return f"{figures.percent(tried.agreement.share)} agree"
    if tried.output_difference is None:
        return DASH
    is_same = all(each.is_same for each in tried.answers)
    return "the same" if is_same else f"differ by {figures.percent(tried.output_difference)}"
