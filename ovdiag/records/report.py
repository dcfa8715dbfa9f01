"""The one document that every command and the window produce."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone

from ovdiag.errors import BadInputError
from ovdiag.records.box import Box, ChainLink
from ovdiag.records.capacity import Capacity
from ovdiag.records.comparison import Comparison
from ovdiag.records.finding import BOX_CHECKS, VIDEO_CHECKS, Chart, Diagnosis, Finding, worst_first
from ovdiag.records.headroom import Headroom
from ovdiag.records.machine import Machine
from ovdiag.records.matrix import Cell
from ovdiag.records.optimization import Optimization, Option, Plan
from ovdiag.records.program import PROGRAM_CHECKS
from ovdiag.records.run import Latency, Run
from ovdiag.records.trace import Trace
from ovdiag.records.video import Picture
from ovdiag.settings import Settings

FORMAT = 1
MOST_SIDE_BY_SIDE = 8
_MOST_CHARTS = 30


def now_utc() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def run_letter(index: int) -> str:
    """A to Z, then AA, AB and so on."""
    return (run_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


@dataclass(frozen=True)
class Report:
    format: int = FORMAT
    created: str = ""
    machine: Machine = field(default_factory=Machine)
    runs: tuple[Run, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    findings: tuple[Finding, ...] = ()
    diagnosis: Diagnosis | None = None
    box: Box | None = None
    chain: tuple[ChainLink, ...] = ()
    matrix: tuple[Cell, ...] = ()
    # A frame of the video, only if the user added it.
    picture: Picture | None = None
    trace: Trace | None = None
    headroom: Headroom | None = None
    optimization: Optimization | None = None
    options: tuple[Option, ...] = ()
    plan: Plan | None = None
    capacity: Capacity | None = None
    # Why the job ended early.
    failure: str | None = None

    @property
    def openvino_versions(self) -> list[str]:
        used = [run.effective.openvino for run in self.runs if run.effective.openvino]
        return list(dict.fromkeys(used or filter(None, [self.machine.openvino])))

    @property
    def watched(self) -> Run | None:
        return next((run for run in self.runs if run.program), None)

    @property
    def program_runs(self) -> list[Run]:
        """A program's runs from the first to the latest, each with its trace and its letter."""
        runs = [run for run in self.runs if run.program]
        letter = run_letter(len(runs) - 1) if runs else ""
        return [*runs[1:], *(replace(run, trace=self.trace, letter=letter) for run in runs[:1])]

    @property
    def is_about_program(self) -> bool:
        """A trace may come with a diagnosis of its model."""
        if self.trace and self.trace.is_diagnosed and self.watched:
            return True
        return bool(self.runs) and all(run.program and not run.machine for run in self.runs)

    @property
    def program_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.id in PROGRAM_CHECKS]

    @property
    def model_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.id not in PROGRAM_CHECKS]

    @property
    def open_findings(self) -> list[Finding]:
        """Those of a diagnosis whose check failed, was unclear or ran out of time."""
        evidence = self.diagnosis.evidence if self.diagnosis else ()
        asked = {each.check for each in evidence}
        return [f for f in self.findings if f.open_reason and f.id in asked]

    @property
    def is_about_matrix(self) -> bool:
        return bool(self.matrix) and not self.stretches and not self.diagnosis

    @property
    def is_about_box(self) -> bool:
        return self.box is not None and not (self.runs or self.diagnosis or self.matrix)

    @property
    def box_findings(self) -> list[Finding]:
        """`throttling` is also measured, and a finding that was has a chart."""
        checks = (*BOX_CHECKS, "throttling")
        return [f for f in self.findings if f.id in checks and not f.charts]

    @property
    def stretches(self) -> tuple[Run, ...]:
        return tuple(run for run in self.runs if not run.trial and not run.program)

    @property
    def lettered_runs(self) -> dict[str, Run]:
        """The runs of the live charts, by name."""
        return {run.letter or run_letter(i): run for i, run in enumerate(self.stretches)}

    @property
    def baselines(self) -> dict[str, Run]:
        """For each model, the live run that the user chose, or else the first that has figures."""
        measured = [run for run in reversed(self.stretches) if run.speed]
        chosen = [run for run in measured if run.is_baseline]
        return {run.settings.model: run for run in (*measured, *chosen)}

    def baseline_of(self, model: str) -> Run | None:
        return self.baselines.get(model)

    @property
    def runs_since_diagnosis(self) -> list[Run]:
        """A run of the first release has no date. If it has the fix, it came afterwards."""
        if not self.diagnosis:
            return []
        return [
            run
            for run in self.stretches
            if run.speed
            and run.settings.model == self.diagnosis.settings.model
            and (run.began > self.created if run.began else self._has_fix(run))
        ]

    @property
    def fixed_run(self) -> Run | None:
        """The latest run with just the settings that the diagnosis advised."""
        return next(filter(self._has_fix, reversed(self.runs_since_diagnosis)), None)

    def _has_fix(self, run: Run) -> bool:
        advice = self.diagnosis.advice if self.diagnosis else None
        return advice is not None and run.settings == advice.settings

    @property
    def profiles(self) -> list[Run]:
        """A run for each time that the layers were timed."""
        diagnosis, peak = self.diagnosis, self.headroom.peak_gflops if self.headroom else None
        own = (
            [Run(diagnosis.settings, layers=diagnosis.layers, peak_gflops=peak)]
            if diagnosis
            else []
        )
        return [run for run in (*own, *self.runs) if run.layers and not run.machine]

    @property
    def is_side_by_side(self) -> bool:
        return 1 < len(self.runs) <= MOST_SIDE_BY_SIDE and all(run.machine for run in self.runs)

    @property
    def pipeline_run(self) -> Run | None:
        """A diagnosis's run of the user's video, beside its first run of the model alone."""
        evidence = self.diagnosis.evidence if self.diagnosis else ()
        places = [each.runs.get("pipeline", -1) for each in evidence]
        runs = (self.runs[place] for place in places if 0 <= place < len(self.runs))
        return next((run for run in runs if run.pipeline and run.pipeline.alone.model_ms), None)

    @property
    def main_run(self) -> Run | None:
        """A diagnosis's start, or else the last run that has something to show."""
        if self.diagnosis or self.optimization or self.capacity or self.is_side_by_side:
            return (self.pipeline_run or self.runs[0]) if self.runs else None
        runs = self.stretches or [run for run in self.runs if not run.program] or self.runs
        telling = [run for run in runs if run.speed or run.error] or runs
        return telling[-1] if telling else None

    @property
    def main_settings(self) -> Settings | None:
        if self.diagnosis:
            return self.diagnosis.settings
        return self.main_run.settings if self.main_run and not self.main_run.program else None

    @property
    def own_comparisons(self) -> list[Comparison]:
        """Those that the user asked for, rather than a diagnosis."""
        return [each for each in self.comparisons if each.a_name or not self.diagnosis]

    def charts(self) -> list[Chart]:
        """The overview and a video's stages, then the evidence of each finding, worst first."""
        overview = self.diagnosis.charts if self.diagnosis else ()
        findings = sorted(self.findings, key=lambda finding: finding.id not in VIDEO_CHECKS)
        charts = [*overview, *(chart for finding in findings for chart in finding.charts)]
        return charts[:_MOST_CHARTS]


def joined(reports: Sequence[Report]) -> Report:
    """One report of several from one box. Only the first may hold a diagnosis."""
    whole = reports[0]
    for part in reports[1:]:
        shift = len(whole.runs)
        shifted = tuple(replace(c, a=c.a + shift, b=c.b + shift) for c in part.comparisons)
        known = {finding.id for finding in whole.findings}
        findings = [*whole.findings, *(f for f in part.findings if f.id not in known)]
        whole = replace(
            whole,
            runs=whole.runs + part.runs,
            comparisons=whole.comparisons + shifted,
            findings=worst_first(findings),
            box=whole.box or part.box,
            matrix=whole.matrix or part.matrix,
            chain=whole.chain or part.chain,
            trace=whole.trace or part.trace,
            failure=whole.failure or part.failure,
        )
    return whole


def program_alone(report: Report) -> Report:
    """Without the diagnosis of its model, so that it can join a report of another model."""
    if not (report.trace and report.trace.is_diagnosed and report.watched):
        return report
    return Report(
        created=report.created,
        machine=report.machine,
        runs=tuple(run for run in report.runs if run.program),
        findings=tuple(report.program_findings),
        trace=replace(report.trace, is_diagnosed=False),
    )


def with_box_of(report: Report, later: Report) -> Report:
    """The box was examined again, perhaps after a fix, so its earlier findings no longer stand."""
    # A diagnosis has judged which faults bear on its device. If they are still there, that stands.
    judged = {(f.id, f.device, f.title): f for f in report.box_findings}
    findings = [f for f in report.findings if f not in report.box_findings]
    findings += [judged.get((f.id, f.device, f.title), f) for f in later.box_findings]
    return replace(
        report,
        machine=later.machine,
        box=later.box,
        chain=later.chain,
        findings=worst_first(findings),
    )


def with_figures(run: Run) -> Run:
    """Gives a program's run the speed from its trace, and the program's own OpenVINO."""
    trace, model = run.trace, run.trace and run.trace.main_model
    if not (trace and run.program):
        return run
    latency = Latency(model.latency_ms, model.p90_ms) if model else Latency()
    return replace(
        run,
        summary=replace(run.summary, fps=trace.fps, latency_ms=latency),
        effective=replace(run.effective, openvino=run.program.openvino),
        generation=trace.generation,
    )


def _is_placed_alike(one: Run, other: Run) -> bool:
    names = ("model", "device", "precision", "python")
    return all(getattr(one.settings, name) == getattr(other.settings, name) for name in names)


def _with_memory_speed(report: Report) -> Machine:
    evidence = report.diagnosis.evidence if report.diagnosis else ()
    speed = next(filter(None, (each.figures.get("peak_bytes_per_s") for each in evidence)), None)
    known = report.machine.conditions
    return replace(report.machine, conditions=known and replace(known, memory_bytes_per_s=speed))


def side_by_side(named: Sequence[tuple[str, Report]]) -> Report:
    """Takes from each report the run that was latest when it was saved, with its machine."""
    runs: list[Run] = []
    for name, report in named:
        if report.is_side_by_side:
            runs += report.runs
            continue
        run = report.main_run or Run(Settings(model=""))
        settings = report.main_settings or run.settings
        if later := report.runs_since_diagnosis:
            run, settings = later[-1], later[-1].settings
        if report.is_about_program and report.watched and report.trace:
            run, settings = with_figures(report.program_runs[-1]), report.watched.settings
        own = (each for each in reversed(report.profiles) if _is_placed_alike(each, run))
        layers = next((each.layers for each in own), ())
        machine = _with_memory_speed(report)
        runs.append(replace(run, label=name, machine=machine, settings=settings, layers=layers))
    if len(runs) > MOST_SIDE_BY_SIDE:
        raise BadInputError(f"At most {MOST_SIDE_BY_SIDE} reports fit side by side.")
    return Report(created=now_utc(), machine=named[0][1].machine, runs=tuple(runs))
