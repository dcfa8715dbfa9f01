"""What the window draws, whether it is being measured or was read from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ovdiag.records.report import Report
from ovdiag.records.run import ModelInfo
from ovdiag.records.video import Picture
from ovdiag.settings import Settings

# The kinds of job, each named after its feature.
COMPARE, DIAGNOSE, LAYERS, OPTIMIZE = "compare", "diagnose", "layers", "optimize"
CAPACITY, MATRIX, PROGRAM = "capacity", "matrix", "program"


@dataclass(frozen=True)
class State:
    # The live runs, the box, and the open model's diagnosis.
    report: Report
    # The latest report of each other kind of job.
    results: Mapping[str, Report] = field(default_factory=dict)
    # Of the last run, while it runs.
    phase: str | None = None
    busy: str | None = None
    stage: str = ""
    done: float = 0.0
    # False for a saved report, and until the devices are known.
    can_measure: bool = False
    # What is chosen now. A saved report has none.
    settings: Settings | None = None
    preview: Picture | None = None
    # Of the open model, once it has been read.
    model: ModelInfo | None = None
    # The last of what a traced program printed. It is never saved.
    program_output: str | None = None
    is_diagnosing_program: bool = False

    @property
    def is_here(self) -> bool:
        return self.settings is not None

    @property
    def can_begin(self) -> bool:
        return self.can_measure and not self.busy
