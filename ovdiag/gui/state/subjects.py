"""What a report can be about. A saved one has one subject, unless the user adds another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ovdiag.qt.state import CAPACITY, MATRIX, OPTIMIZE, PROGRAM
from ovdiag.records.report import Report, joined, program_alone
from ovdiag.settings import Settings
from ovdiag.views.captions import model_name

MODEL = "model"
# The reports of these jobs are never joined with another.
APART = (OPTIMIZE, CAPACITY)


class Subject(NamedTuple):
    # MODEL, or the kind of job that measured it.
    kind: str
    model: str = ""

    @property
    def name(self) -> str:
        names = {PROGRAM: "The program", MATRIX: "The matrix"}
        return names.get(self.kind) or f"The runs of {model_name(Settings(self.model))}"


def together(reports: Sequence[Report]) -> Report:
    """Joins them, with the diagnosis first and the live runs in the order of their letters."""
    if len(reports) == 1:
        return reports[0]
    whole = joined(sorted(map(program_alone, reports), key=lambda report: report.diagnosis is None))
    live = iter(sorted(whole.stretches, key=lambda run: (len(run.letter), run.letter)))
    return replace(whole, runs=tuple(r if r.trial or r.program else next(live) for r in whole.runs))
