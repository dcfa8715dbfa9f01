"""A run as labelled lines, for the terminal and for Markdown."""

from ovdiag.records.run import ModelInput, Run
from ovdiag.settings.inputs import RANDOM, RECORDED
from ovdiag.settings.shapes import spell_shapes
from ovdiag.views import captions
from ovdiag.views.alerts import alerts
from ovdiag.views.batching import batching_notes
from ovdiag.views.counters import counters_line
from ovdiag.views.figures import count, number, printable, size, table_duration, table_fps
from ovdiag.views.language import generation_rows
from ovdiag.views.pairs import EFFECTS
from ovdiag.views.pipeline import pipeline_lines

_MOST_INPUTS = 6


def run_lines(run: Run) -> list[tuple[str, str]]:
    lines = [
        ("Model", _model(run)),
        ("Inputs", _inputs(run)),
        ("Settings", captions.settings_caption(run.settings)),
        ("Took effect", effective_line(run)),
        *_figures(run),
        *pipeline_lines(run),
        *(("Warning", alert) for alert in alerts(run)),
        *(("Note", note) for note in run_notes(run)),
        ("Failed", run.error or ""),
    ]
    return [(label, printable(text)) for label, text in lines if text]


def effective_line(run: Run) -> str:
    version = (
        run.effective.openvino and f"OpenVINO {captions.short_version(run.effective.openvino)}"
    )
    return " · ".join(filter(None, [*(part(run) for part in EFFECTS.values()), version]))


def run_notes(run: Run) -> list[str]:
    notes = [*batching_notes(run), *run.effective.notes]
    if run.summary.settled is False:
        notes.append("The speed did not settle during warm-up.")
    if run.settings.in_process:
        notes.append("The memory figures include ovdiag itself.")
    return notes


def _model(run: Run) -> str:
    parts = [captions.model_name(run.settings)]
    if run.model:
        parts.append(captions.model_caption(run.model))
    if run.settings.is_builtin:
        parts.append(captions.TIMING_ONLY)
    return " · ".join(parts)


def _inputs(run: Run) -> str:
    """Describes the inputs, if there is more to say than the model's line does."""
    ports = run.model.inputs if run.model else ()
    has_frames = run.settings.source or (run.model and run.model.has_own_frames)
    own = run.model.picture if run.model and has_frames else None
    if not own and all(not port.dynamic and port.values == RANDOM for port in ports):
        return ""
    texts = [
        f"{spell_shapes({port.name: port.data_shapes})}{'?' if port.guessed else ''} "
        + ("your frames" if port is own else _values(port))
        for port in ports[:_MOST_INPUTS]
    ]
    guessed = any(port.guessed or port.values_guessed for port in ports)
    return " · ".join(texts + (["…"] if len(ports) > _MOST_INPUTS else [])) + (
        "  (? marks a guess)" if guessed else ""
    )


def _figures(run: Run) -> list[tuple[str, str]]:
    summary = run.summary
    if summary.compile_ms is None:
        return []
    start = (
        f"read {table_duration(summary.read_ms)} · compile {table_duration(summary.compile_ms)} · "
        f"first inference {table_duration(summary.first_inference_ms)}"
    )
    gpu = f" · GPU {size(summary.gpu_bytes)}" if summary.gpu_bytes is not None else ""
    memory = f"RSS {size(summary.rss_bytes)} · peak {size(summary.rss_peak_bytes)}{gpu}"
    if not summary.iterations:
        return [("Start-up", start), ("Memory", memory)]
    counters = counters_line(summary.counters) if summary.counters else summary.no_counters_reason
    return [*_speeds(run), ("Start-up", start), ("Memory", memory), ("Counters", counters or "")]


def _speeds(run: Run) -> list[tuple[str, str]]:
    summary, latency = run.summary, run.summary.latency_ms
    timed = (
        f"{count(summary.iterations, 'token' if run.generation else 'call')} in "
        f"{table_duration((summary.seconds or 0) * 1000)} · {number(summary.cpu_cores)} CPU cores"
    )
    spread = (
        f"median {table_duration(latency.p50)} · p90 {table_duration(latency.p90)} · "
        f"p99 {table_duration(latency.p99)} · max {table_duration(latency.max)}"
    )
    if found := run.generation:
        (speed_name, speed), (first_name, first) = generation_rows(found)
        return [
            (speed_name, f"{speed} · {timed}"),
            (first_name, f"{first} · mean of {found.prompts}"),
            ("Each token", spread),
        ]
    return [
        ("Throughput", f"{table_fps(summary.fps)} · {timed}"),
        ("Latency", spread),
        (
            "Each call",
            f"copy in {table_duration(summary.feed_ms)} · "
            f"inference {table_duration(summary.infer_ms)} · "
            f"copy out {table_duration(summary.readout_ms)}",
        ),
    ]


def _values(port: ModelInput) -> str:
    if port.values.endswith(RECORDED):
        return "as the program sent them"
    return f"{port.values}{'?' if port.values_guessed else ''}"
