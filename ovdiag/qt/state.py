"""What the tabs draw, whether it is being measured or was read from a file."""

from dataclasses import dataclass

from ovdiag.records.report import Report
from ovdiag.records.run import ModelInfo
from ovdiag.records.video import Picture
from ovdiag.settings import Settings

DIAGNOSING, COMPARING, TABULATING, WATCHING = "diagnosing", "comparing", "tabulating", "watching"
PROFILING, OPTIMIZING, COUNTING = "profiling", "optimizing", "counting"


@dataclass(frozen=True)
class State:
    report: Report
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
    # The traced or watched program, with the diagnosis of its model. `report` has it without.
    program: Report | None = None
    # The last of what a traced program printed. It is never saved.
    program_output: str | None = None
    can_diagnose_program: bool = False
    # What would make the open model faster, and how many cameras it takes. `report` has neither.
    faster: Report | None = None
    cameras: Report | None = None

    @property
    def is_here(self) -> bool:
        return self.settings is not None

    @property
    def can_begin(self) -> bool:
        return self.can_measure and not self.busy
