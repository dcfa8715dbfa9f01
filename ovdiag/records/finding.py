"""What a diagnosis measured, and what it concluded."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ovdiag.records.agreement import Agreement
from ovdiag.settings import Settings

# Worst first.
PROBLEM, WARNING, NOTE, OK, SKIPPED = STATUSES = ("problem", "warning", "note", "ok", "skipped")
# Why a check is skipped.
FAILED, UNCLEAR, NO_TIME, NOT_APPLICABLE = ("failed", "unclear", "no-time", "not-applicable")
# The reasons that leave a question open, worst first.
OPEN_REASONS = (FAILED, UNCLEAR, NO_TIME)
# A diagnosis's outcome.
FOUND, CLEAR, UNSETTLED = ("found", "clear", "unsettled")
CONFIRMATION = "confirmation"
# The check whose answer the others depend on.
OUTPUTS = "outputs"
WEIGHTS = "weights"
NO_ACTION = "Nothing to do."
VIDEO_DRIVER = "video-driver"
GPU_BOX_CHECKS = (
    "gpu-driver", "gpu-access", "opencl", "runtime-version", "rebar", "pcie", VIDEO_DRIVER,
)  # fmt: skip
# These time the user's video. Every other check times the model alone.
VIDEO_CHECKS = ("pipeline", "decoder")
BOX_CHECKS = (*GPU_BOX_CHECKS, "npu-runtime", "cpu-quota", "power-mode")
# A fix serves the goal, or mends something broken, or has a price that the user must choose.
SPEED, REPAIR, TRADE = ("speed", "repair", "trade")
# A chart of lines that share their x. Each has a scale of its own, and its unit in its name.
PANELS = "panels"


@dataclass(frozen=True)
class Point:
    y: float
    # A bar has a label; a point on a line has an x and is labelled with its line's name.
    label: str = ""
    x: float = 0.0
    low: float | None = None
    high: float | None = None
    # "base" for the user's own settings, a comparison's verdict, or empty.
    tone: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    # "bars", "lines" or PANELS
    kind: str
    unit: str
    points: tuple[Point, ...]
    x_label: str = ""
    # For lines: a height that should not be passed, and the x that was asked for.
    limit: float | None = None
    target_x: float | None = None


@dataclass(frozen=True)
class Fix:
    kind: str
    # The user's settings with the fix made.
    settings: Settings
    summary: str
    python: str = ""
    cpp: str = ""
    benchmark_app: str = ""


@dataclass(frozen=True)
class Finding:
    id: str
    status: str
    title: str
    evidence: str
    action: str
    device: str | None = None
    # The share of the user's time that this costs, from 0 to 1. It orders findings of a status.
    cost: float = 0.0
    figures: dict[str, float | None] = field(default_factory=dict)
    # Indexes the report's comparisons: the one that the fix rests on.
    comparison: int | None = None
    fix: Fix | None = None
    # For a shell, or flags for a container. ovdiag never runs them.
    commands: tuple[str, ...] = ()
    charts: tuple[Chart, ...] = ()
    # Why it is skipped.
    reason: str | None = None
    # On any other finding whose check is not whole: why a part of it is missing.
    missing: str | None = None
    # Intervals and method, for those who ask.
    detail: str = ""
    # A few lines that show the fix for a habit of the user's own program.
    example: str = ""
    # The fix as `--try` takes it, if it needs no new code in the program.
    changes: dict[str, str] = field(default_factory=dict)

    @property
    def is_fault(self) -> bool:
        return self.status in (PROBLEM, WARNING)

    @property
    def open_reason(self) -> str | None:
        """Why its check needs another run, if it does."""
        return next((r for r in (self.reason, self.missing) if r in OPEN_REASONS), None)


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sorts by status, and skipped ones by reason. Findings of one kind keep their order."""

    def rank(finding: Finding) -> tuple[int, int]:
        place = OPEN_REASONS.index(finding.reason) if finding.reason in OPEN_REASONS else 9
        return STATUSES.index(finding.status), place

    return tuple(sorted(findings, key=rank))


@dataclass(frozen=True)
class Layer:
    name: str
    type: str
    kernel: str
    precision: str
    time_ms: float
    share: float
    # Of its output, such as "1×64×56×56". Empty where the device does not say.
    shape: str = ""
    # Its arithmetic, with that of the layers fused into it. None if it has none that is counted.
    gflop: float | None = None


@dataclass(frozen=True)
class Gap:
    """A part of a check that was not measured."""

    reason: str
    text: str


@dataclass(frozen=True)
class Evidence:
    """What one check measured, as a report stores it. `diagnosis.evidence` gives it types."""

    check: str
    # Indexes into the report's runs and comparisons.
    runs: dict[str, int] = field(default_factory=dict)
    comparisons: dict[str, int] = field(default_factory=dict)
    series: dict[str, tuple[float, ...]] = field(default_factory=dict)
    figures: dict[str, float | None] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    layers: tuple[Layer, ...] = ()
    # What the doctor found for this check.
    findings: tuple[Finding, ...] = ()
    # Why it could not run, as a sentence.
    skipped: str | None = None
    # It should have run, and broke.
    failed: bool = False
    # Only stored reports have this. It says that time was lacking, and how much.
    needs_s: float | None = None
    gaps: tuple[Gap, ...] = ()
    # Only stored reports have this. It was skipped because another fault hid its answer.
    hidden: bool = False
    agreement: Agreement | None = None
    # It was skipped because of a stop or a time limit.
    lacked_time: bool = False
    # The run that it starts from. A later one has a fault mended that would hide its answer.
    start: int = 0


@dataclass(frozen=True)
class Diagnosis:
    """The report's first run is the starting point."""

    settings: Settings
    goal: str
    evidence: tuple[Evidence, ...] = ()
    verdict: str = ""
    detail: str = ""
    advice: Fix | None = None
    charts: tuple[Chart, ...] = ()
    seconds: float = 0.0
    # Whether every check was asked for.
    complete: bool = True
    finished: bool = False
    # None in a report of the first release.
    outcome: str | None = None
    # Only stored reports have this: what going on would spend before its first check.
    restart_s: float | None = None

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(layer for each in self.evidence for layer in each.layers)
