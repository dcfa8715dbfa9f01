"""The headline figures of the selected run, or of a watched program."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from ovdiag.qt.widgets.basics import column, dress, label, restyle, row, set_tip
from ovdiag.records.language import Generation
from ovdiag.records.run import (
    COMPILE,
    STEADY,
    UNRELIABLE,
    UPPER_BOUND,
    WARM_UP,
    Counters,
    Run,
    Summary,
)
from ovdiag.records.trace import Trace
from ovdiag.settings.devices import device_kind
from ovdiag.views import captions, figures, tips
from ovdiag.views.alerts import steadiness_alerts
from ovdiag.views.comparisons import reading
from ovdiag.views.counters import readings, video_load
from ovdiag.views.figures import number


class Tile(QFrame):
    def __init__(self, name: str, unit: str, hue: str, tip: str) -> None:
        super().__init__()
        set_tip(self, tip)
        self.figure, self.caption = label(figures.DASH, "figure"), label("", "caption", True)
        restyle(self.figure, "status", hue)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.name = label(name, "muted")
        self.unit = label(unit, "muted")
        self.unit.setAlignment(Qt.AlignmentFlag.AlignBottom)
        self.unit.setContentsMargins(0, 0, 0, 2)
        figure = row(self.figure, self.unit, None, gap=5)
        dress(self, "card", column(self.name, figure, self.caption, None, gap=0), (10, 5))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def show_figure(self, figure: str, caption: str) -> None:
        self.figure.setText(figure)
        self.caption.setText(caption)


class LanguageTiles:
    """They take the place of the fps and the latency."""

    def __init__(self) -> None:
        self.speed = Tile("Generation", "tokens/s", "fps", tips.GENERATION)
        self.first_token = Tile("First token", "ms", "latency", tips.FIRST_TOKEN)

    def __iter__(self) -> Iterator[Tile]:
        return iter((self.speed, self.first_token))

    def show_generation(self, found: Generation | None, caption: str) -> None:
        for tile in self:
            tile.setVisible(found is not None)
        if found:
            tokens = found.prompt_tokens
            prompt = f"prompt of {figures.count(tokens, 'token')}" if tokens else ""
            self.speed.show_figure(number(found.tokens_per_s), caption)
            self.first_token.show_figure(number(found.first_token_ms), prompt)


class Tiles(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.fps = Tile("Throughput", "fps", "fps", tips.THROUGHPUT)
        self.latency = Tile("Latency, median", "ms", "latency", tips.LATENCY)
        self.start = Tile("Start-up", "ms", "latency", tips.START_UP)
        self.memory = Tile("Memory (RSS)", "MiB", "memory", tips.MEMORY)
        self.busy = Tile("GPU busy", "%", "device", tips.BUSY)
        self.video = Tile("Video engine", "%", "device", tips.VIDEO_ENGINE)
        self.language = LanguageTiles()
        tiles = (self.fps, self.latency, *self.language, self.start, self.memory)
        self.setLayout(row(*tiles, self.busy, self.video, gap=6))

    def show_run(self, run: Run | None, phase: str | None, is_language: bool = False) -> None:
        """`is_language` is about the open model, and counts until the run has read its own."""
        summary = run.summary if run else Summary()
        latency = summary.latency_ms
        is_language = run.is_language if run and run.model else is_language
        found = (run and run.generation) or Generation()
        self.language.show_generation(found if is_language else None, _progress(run, phase))
        self.fps.setHidden(is_language)
        self.latency.setHidden(is_language)
        self.fps.show_figure(number(summary.fps), _progress(run, phase))
        tail = f"p99 {number(latency.p99)}" if latency.p99 else f"p90 {number(latency.p90)}"
        self.latency.show_figure(number(latency.p50), f"{tail} · max {number(latency.max)}")
        first = f"first call {figures.duration(summary.first_inference_ms)}"
        self.start.show_figure(number(summary.start_ms), first)
        rss_bytes = summary.rss_bytes or (
            run.samples[-1].rss_bytes if run and run.samples else None
        )
        caption = f"peak {figures.mebibytes(summary.rss_peak_bytes)}"
        if summary.gpu_bytes is not None:
            caption += f" · GPU {figures.size(summary.gpu_bytes)}"
        if run and run.settings.in_process:
            caption = "includes the window"
        self.memory.show_figure(figures.mebibytes(rss_bytes), caption)
        self._show_counters(run, phase)

    def _show_counters(self, run: Run | None, phase: str | None) -> None:
        kinds = {device_kind(name) for name in run.effective.devices} - {"CPU"} if run else set()
        latest = run.samples[-1].counters if run and phase and run.samples else None
        counters = latest or (run and run.summary.counters) or Counters()
        footage = run.pipeline.footage if run and run.pipeline else None
        self.video.setVisible(bool(footage and footage.decoder))
        unread = "no counter" if counters.video_share is None else "decoding"
        self.video.show_figure(_percent(counters.video_share), unread)
        self.busy.setVisible(bool(kinds))
        if run and kinds:
            self.busy.name.setText(f"{min(kinds)} busy")
            busy = _percent(counters.busy_share)
            reason = [run.summary.no_counters_reason or ""] if counters.busy_share is None else []
            self.busy.show_figure(
                busy, " · ".join(filter(None, [*reason, _caveat(counters), *readings(counters)]))
            )


def _progress(run: Run | None, phase: str | None) -> str:
    if run is None:
        return "not started"
    if phase and phase != STEADY:
        spent_s = sum(sample.span_s for sample in run.samples if sample.phase == phase)
        name = "Loading" if phase == COMPILE and run.settings.cache else captions.PHASE_NAMES[phase]
        latest_fps = run.samples[-1].fps if run.samples and phase == WARM_UP else None
        speed = reading(latest_fps, run.goals[0])
        return f"{name}… {speed if latest_fps else figures.elapsed(spent_s)}"
    if not run.summary.seconds:
        return (
            "failed" if run.error else "starting to measure" if phase else "stopped while starting"
        )
    is_shaky = run.summary.settled is False or steadiness_alerts(run, bool(phase))
    state = "unsteady," if is_shaky else "steady for" if phase else "over"
    return f"{state} {figures.elapsed(run.summary.seconds)}"


class ProgramTiles(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.anonymous = Tile("Heap", "MiB", "memory", tips.HEAP)
        self.rss = Tile("Memory (RSS)", "MiB", "memory", tips.PROGRAM_MEMORY)
        self.cpu = Tile("CPU use", "cores", "device", tips.CPU)
        self.busy = Tile("GPU busy", "%", "device", tips.BUSY)
        self.fps = Tile("Throughput", "fps", "fps", tips.TRACED_THROUGHPUT)
        self.latency = Tile("Inference, median", "ms", "latency", tips.TRACED_LATENCY)
        self.language = LanguageTiles()
        speeds = (self.fps, self.latency, *self.language)
        self.setLayout(row(*speeds, self.rss, self.anonymous, self.cpu, self.busy))

    def show_run(self, run: Run | None, trace: Trace | None) -> None:
        usage = run.samples[-1].usage if run and run.samples else None
        self.setVisible(usage is not None)
        if run is None or usage is None:
            return
        summary, mib = run.summary, figures.mebibytes
        model = next((each for each in trace.models if each.calls), None) if trace else None
        generation = trace.generation if trace else None
        self.language.show_generation(generation, "")
        for tile in (self.fps, self.latency):
            tile.setVisible(model is not None and generation is None)
        self.anonymous.setVisible(model is None)
        self.busy.setVisible(model is None or summary.counters is not None)
        if model and trace:
            calls_per_s = trace.calls_per_s or None
            self.fps.unit.setText("fps" if trace.fps or not calls_per_s else "calls/s")
            frame = f"{figures.duration(trace.frame_ms)} a frame" if trace.fps else ""
            self.fps.show_figure(number(trace.fps or calls_per_s), frame)
            self.latency.show_figure(number(model.latency_ms), f"p90 {number(model.p90_ms)}")
        self.rss.show_figure(mib(summary.rss_bytes), f"peak {mib(summary.rss_peak_bytes)}")
        self.anonymous.show_figure(
            mib(usage.anonymous_bytes), f"mapped files {mib(usage.file_bytes)}"
        )
        self.cpu.show_figure(number(summary.cpu_cores, 2), figures.count(usage.threads, "thread"))
        counters = summary.counters or Counters()
        facts = (
            [*video_load(counters), *readings(counters)] if summary.counters else ["no counters"]
        )
        self.busy.show_figure(
            _percent(counters.busy_share), " · ".join(filter(None, [_caveat(counters), *facts]))
        )


def _percent(share: float | None) -> str:
    return figures.DASH if share is None else f"{100 * share:.0f}"


def _caveat(counters: Counters) -> str:
    return {UPPER_BOUND: "at most", UNRELIABLE: "unreliable"}.get(counters.busy_caveat or "", "")
