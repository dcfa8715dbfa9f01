"""The steps of a search for the most cameras, as tables and charts."""

from collections.abc import Callable

from ovdiag.records import capacity as limits
from ovdiag.records.capacity import MOST_DROPPED, Capacity, Step, Way
from ovdiag.records.finding import Chart, Point
from ovdiag.records.report import Report
from ovdiag.settings import SURFACE
from ovdiag.settings.sources import source_name
from ovdiag.views.figures import (
    DASH,
    count,
    fps,
    percent,
    printable,
    size,
    table_duration,
    table_fps,
)
from ovdiag.views.view import Table

_MOST_ROWS = 16
TROUBLES = {
    limits.STALLED: "stalled",
    limits.ENDED: "ended",
    limits.SLOW: "sent too few frames",
}


def way_caption(way: Way) -> str:
    parts = [count(way.requests, "request") if way.requests else ""]
    parts += [count(way.streams, "stream") if way.streams else ""]
    parts += [f"batches of {way.auto_batch}" if way.auto_batch else ""]
    parts += ["surfaces" if way.feed == SURFACE else "GPU decoding" if way.decoder else ""]
    return ", ".join(filter(None, parts)) or f"the {way.settings.hint_in_use} hint"


def camera_name(place: int, step: Step, found: Capacity) -> str:
    source = step.each[place].source
    lead = "recording of " if step.each[place].is_recording else ""
    name = (
        f" ({lead}{source_name(found.sources[source])})"
        if source in range(len(found.sources)) and source is not None
        else ""
    )
    return printable(f"{place + 1}{name}")


def _share(share: float | None) -> str:
    return DASH if share is None else percent(share)


def _step_name(place: int, found: Capacity) -> str:
    step, kinds = found.steps[place], [(s.cameras, s.way, s.is_confirmation) for s in found.steps]
    length = f", for {step.seconds:.0f} s" if step.is_confirmation else ""
    return f"{step.cameras}{length}{', again' if kinds[place] in kinds[:place] else ''}"


def steps_table(found: Capacity) -> Table:
    rows = [
        [
            _step_name(place, found),
            "yes" if step.holds else "no memory" if step.lacks_memory else "no",
            _share(step.dropped_share),
            table_duration(step.latency_ms),
            DASH if step.lacks_memory else f"{step.cpu_cores:.1f}",
            size(step.rss_bytes),
            way_caption(found.ways[step.way]) if step.way in range(len(found.ways)) else DASH,
        ]
        for place, step in sorted(enumerate(found.steps), key=lambda pair: pair[1].cameras)
    ]
    return Table(
        rows, ("Cameras", "Holds", "Dropped", "p95 latency", "Cores", "Memory", "Served by")
    )


def cameras_table(found: Capacity) -> Table:
    """Lists each camera of the answer, or the worst if there are many."""
    step = found.answer_step or Step(1)
    worst = sorted(
        enumerate(step.each), key=lambda pair: (not pair[1].trouble, -(pair[1].latency_ms or 0))
    )
    rows = [
        [
            camera_name(place, step, found),
            TROUBLES.get(figures.trouble or "") or table_fps(figures.fps),
            _share(figures.dropped_share),
            table_duration(figures.median_ms),
            table_duration(figures.latency_ms),
            DASH if figures.cpu_cores is None else f"{figures.cpu_cores:.2f}",
            size(found.bytes_per_camera(step)),
        ]
        for place, figures in sorted(worst[:_MOST_ROWS], key=lambda pair: pair[0])
    ]
    first = "Camera" if len(worst) <= _MOST_ROWS else f"The {_MOST_ROWS} slowest"
    return Table(
        rows, (first, "Speed", "Dropped", "Median", "p95 latency", "Video cores", "Mean memory")
    )


def tables(report: Report) -> list[Table]:
    found = report.capacity
    assert found
    ways = [(way_caption(way), fps(way.most_fps)) for way in found.ways if way.most_fps]
    made = (
        steps_table(found),
        cameras_table(found),
        Table(ways if len(ways) > 1 else [], ("Way of serving", "Top speed")),
    )
    return [table for table in made if table.rows]


def charts(found: Capacity) -> list[Chart]:
    """Dropped frames and latency, with a count's last run standing for it."""
    preferred = sorted(found.steps, key=lambda step: step.way == found.best_way)
    steps = sorted(
        {step.cameras: step for step in preferred}.values(), key=lambda step: step.cameras
    )

    def chart(
        title: str, unit: str, of: Callable[[Step], float | None], limit: float | None
    ) -> Chart:
        points = tuple(
            Point(y, x=step.cameras, tone="holds" if step.holds else "fails")
            for step in steps
            if (y := of(step)) is not None
        )
        return Chart(title, "lines", unit, points, "cameras", limit, found.cameras)

    made = (
        chart(
            "Dropped frames by cameras",
            "%",
            lambda s: s.dropped_share and 100 * s.dropped_share,
            100 * MOST_DROPPED,
        ),
        chart("p95 latency by cameras", "ms", lambda step: step.latency_ms, found.max_latency_ms),
    )
    return [each for each in made if each.points]
