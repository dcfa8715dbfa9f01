"""What changed from one run to another, in the measures that the change affects."""

from dataclasses import dataclass

from ovdiag.records.comparison import FIRST_TOKEN, LATENCY, THROUGHPUT
from ovdiag.records.metrics import DROPPED, METRICS, START_UP, Metric
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.settings import differences
from ovdiag.views import captions, figures
from ovdiag.views.comparisons import arrow, readings, speed_change


@dataclass(frozen=True)
class Change:
    # A key of the table of metrics.
    metric: str
    before: float | None
    after: float | None

    @classmethod
    def between(cls, metric: str, before: Run, after: Run) -> "Change":
        return cls(metric, *map(METRICS[metric].of_run, (before, after)))

    @property
    def measure(self) -> Metric:
        return METRICS[self.metric]

    @property
    def is_measured(self) -> bool:
        return self.before is not None and self.after is not None

    @property
    def speedup(self) -> float | None:
        if not self.before or not self.after or min(self.before, self.after) < 0:
            return None
        ratio = self.after / self.before
        return ratio if self.measure.more_is_better else 1 / ratio

    @property
    def readings(self) -> tuple[str, str]:
        return readings(self.before, self.after, self.metric)

    @property
    def text(self) -> str:
        """Such as "Start-up 1.2 s → 210 ms"."""
        return f"{self.measure.name} {arrow(*self.readings)}"


def telling_changes(before: Run, after: Run) -> list[Change]:
    """Returns them with the main one first.

    Fps says nothing of a cache, or of a run that waits for its camera."""
    changed = differences(before.settings, after.settings).keys()
    if changed <= {"cache", "cache_dir"} and (changed or after.settings.cache):
        measures = [START_UP]
    elif before.dropped_share is not None and after.dropped_share is not None:
        measures = [LATENCY, DROPPED]
    elif before.dropped_share is not None or after.dropped_share is not None:
        measures = [LATENCY]
    else:
        measures = [*after.goals]
    changes = (Change.between(measure, before, after) for measure in measures)
    return [change for change in changes if change.is_measured]


def change_lines(before: Run, after: Run, before_name: str) -> list[str]:
    """For a run's card. There are none until both have been measured."""
    changes = telling_changes(before, after)
    lines = [change.text for change in changes]
    if changes and changes[0].metric == after.goals[0] and changes[0].speedup:
        lines[0] = figures.capital(f"{speed_change(changes[0].speedup)} than {before_name}")
    elif changes and changes[0].metric == START_UP and cache_hint(after):
        lines = [f"Start-up {changes[0].readings[1]}, not yet cached", cache_hint(after)]
    return lines


def cache_hint(run: Run) -> str:
    effective = run.effective
    has_filled = run.settings.cache and effective.loaded_from_cache is False
    return "Start again to use the cache." if has_filled and not effective.cache_fault else ""


@dataclass(frozen=True)
class Pair:
    before: Run
    after: Run
    before_name: str
    after_name: str
    # The metric to put first, if it is among them.
    aim: str | None = None

    @property
    def changes(self) -> list[Change]:
        found = telling_changes(self.before, self.after)
        return sorted(found, key=lambda change: change.metric != self.aim)

    @property
    def settings_changed(self) -> list[str]:
        return captions.changes(self.before.settings, self.after.settings)

    @property
    def sentence(self) -> str:
        """Empty unless both have been measured."""
        lead, *rest = self.changes or [Change(THROUGHPUT, None, None)]
        if not lead.speedup:
            return ""
        if lead.metric == START_UP:
            was, now = lead.readings
            if cache_hint(self.after):
                return f"{self.after_name} has filled the cache. {cache_hint(self.after)}"
            return f"{self.after_name} starts in {now}, and {self.before_name} in {was}."
        verb = "answers" if lead.metric in (LATENCY, FIRST_TOKEN) else "is"
        how = f"{speed_change(lead.speedup)} than {self.before_name}"
        drops = (f"{change.text}." for change in rest if change.metric == DROPPED)
        return figures.sentences(
            f"{self.after_name} {verb} {how} ({arrow(*lead.readings)}).", *drops
        )


def pairs_with_baseline(report: Report) -> dict[str, Pair]:
    """Returns each measured live run with the baseline of its model, by the run's letter."""
    measured = {name: run for name, run in report.lettered_runs.items() if run.speed}
    letters = {id(run): name for name, run in reversed(measured.items())}
    baselines, pairs = report.baselines, {}
    for name, run in measured.items():
        base = letters.get(id(baselines[run.settings.model]))
        if base is not None and base != name:
            names = (figures.printable(f"run {base}"), figures.printable(f"Run {name}"))
            pairs[name] = Pair(measured[base], run, *names)
    return pairs


def against_baseline(report: Report, letter: str | None = None) -> Pair | None:
    """Returns this live run, or else the latest, with the baseline of its model."""
    pairs = pairs_with_baseline(report)
    if letter is not None:
        return pairs.get(letter)
    models = [run.settings.model for run in report.stretches if run.speed]
    return next((p for p in reversed(pairs.values()) if p.after.settings.model == models[-1]), None)


def after_diagnosis(report: Report) -> Pair | None:
    """Returns the diagnosis's start, and the run with its fix or else the latest since."""
    later = report.runs_since_diagnosis
    if not later or not report.main_run:
        return None
    name = "With the fix it" if report.fixed_run else "The latest run"
    goal = report.diagnosis.goal if report.diagnosis else None
    aim = goal if goal in (LATENCY, FIRST_TOKEN) else None
    return Pair(report.main_run, report.fixed_run or later[-1], "before", name, aim)


def since_diagnosis(report: Report) -> str:
    pair = after_diagnosis(report)
    if pair is None or not pair.sentence:
        return ""
    changed = "" if report.fixed_run else ", ".join(pair.settings_changed)
    return figures.sentences(pair.sentence, changed and f"The change: {changed}.")
